"""BiMoSG's planner: decompose, watch, inspect, confirm."""
