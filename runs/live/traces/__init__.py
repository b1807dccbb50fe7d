"""OpenTelemetry traces, read as live runs."""
