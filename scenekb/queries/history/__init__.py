"""What changed in a map, and how it stood at an earlier time."""
