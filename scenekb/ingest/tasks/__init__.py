"""Task sets, and the task objects and regions that the Information Bottleneck makes for each."""
