"""The forms that declare gauges and metric versions."""
