"""The pages of gauges."""
