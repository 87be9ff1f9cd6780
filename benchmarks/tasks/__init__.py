"""Tasks, closer looks and searches by picture on real recordings."""
