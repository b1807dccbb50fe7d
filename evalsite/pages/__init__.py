"""The dashboard's pages. A view parses its request, calls a result or an action, and renders a template."""
