"""One module a format. Each has `recognise(path)` and `read(path, options)`."""
