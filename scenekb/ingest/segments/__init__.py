"""Surfels become segments, and the models' masks and descriptors become evidence on them."""
