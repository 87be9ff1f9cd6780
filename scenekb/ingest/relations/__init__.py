"""ON, IN, ABOVE, UNDER and BESIDE between objects."""
