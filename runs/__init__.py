"""What happened: datasets, programs, runs, evaluations and their readings."""
