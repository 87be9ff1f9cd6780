"""A map's events and deployments, as nodes of its graph."""
