"""Every module here has a `router`, which the app includes."""
