"""Readings, comparisons, agreement and settling. docs/statistics.md gives the methods."""
