"""Changes to a map other than frames. Every module here is imported, which registers its commands."""
