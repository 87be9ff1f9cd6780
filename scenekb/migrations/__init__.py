"""Numbered SQL and Cypher files, and their runner."""
