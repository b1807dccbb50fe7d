"""Doing the work that the store holds, in a worker or in a command."""
