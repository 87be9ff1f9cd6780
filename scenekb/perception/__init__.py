"""Models and segmenters. The only package that imports torch."""
