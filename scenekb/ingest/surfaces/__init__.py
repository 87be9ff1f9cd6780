"""Depth becomes surfels: fused, confirmed and refuted keyframe by keyframe, with no model run."""
