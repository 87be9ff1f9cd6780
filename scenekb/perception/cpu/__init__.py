"""The CPU path: models converted once, then served by ONNX Runtime without torch."""
