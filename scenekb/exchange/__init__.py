"""The file formats of the field, as pure conversions to and from a map's JSON."""
