"""The evidence as NumPy arrays. Only runs.results uses them."""
