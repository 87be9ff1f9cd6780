"""Finds where a deployment lies in a map: objects propose poses, and surfaces refine and test them."""
