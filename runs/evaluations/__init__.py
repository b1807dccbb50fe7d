"""Evaluations: starting, steering and reading them."""
