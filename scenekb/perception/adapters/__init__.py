"""Models run by torch: every model on a GPU, and on a CPU those that have no tuned path."""
