"""Slow mode's models, which run in a process of their own."""
