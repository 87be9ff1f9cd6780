"""The Information Bottleneck: arrays in, arrays out."""
