"""Datasets: immutable versions of sets of cases."""
