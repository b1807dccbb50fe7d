"""Runs and observations: how a run is scored, and how both are appended and deleted."""
