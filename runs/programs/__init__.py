"""Programs: the things that are measured. Each kind is a module that keeps contract.py."""
