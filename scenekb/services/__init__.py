"""Install, start, stop and probe the private databases."""
