"""Whether two evaluations may be compared, which one is better, and the CI gate."""
