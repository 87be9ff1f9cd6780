"""The lasting memory of a robot fleet."""
