"""How to measure: gauges, metrics and their judges."""
