"""Reading a map: find, typed queries, plain words and routes."""
