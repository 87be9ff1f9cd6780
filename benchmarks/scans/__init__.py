"""Accuracy on rooms with true boxes, in one process and with no database."""
