"""Runs and observations: the one way in, and the one way to a reading."""
