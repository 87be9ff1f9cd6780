"""The default models as torch modules with plain tensors in and out: exported for a CPU, and run as they are on a GPU.

Each module here has `graphs(checkpoint)`, and `write_tables(checkpoint, folder)` for what is needed beside them.
"""
