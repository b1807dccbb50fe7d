"""Live runs: true runs from real use."""
