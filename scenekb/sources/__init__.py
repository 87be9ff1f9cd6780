"""Recording readers and the simulator."""
