"""The types that carry data from a frame to an answer."""
