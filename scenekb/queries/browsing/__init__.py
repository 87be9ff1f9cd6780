"""A map in the small pieces that a page asks for, however large the map is."""
