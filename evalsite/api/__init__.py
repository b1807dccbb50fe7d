"""The HTTP API. A route parses its request, calls a result or an action, and answers with its typed value."""
