"""Programs: the things that are measured."""
