"""The typed query language, and its evaluation."""
