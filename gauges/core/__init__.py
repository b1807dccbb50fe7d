"""The gauge language, judges, metrics, sandbox, model client and statistics, free of Django."""
