"""OpenTelemetry spans: decoding them, and reading what they say."""
