"""Datasets, labels and recorded outputs, read from files as people save them."""
