"""Did it get better? Paired comparisons, and gauges against each other."""
