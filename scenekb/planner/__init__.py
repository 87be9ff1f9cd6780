"""Tasks in, confirmed objects and steps out."""
