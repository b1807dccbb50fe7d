"""Evidence on its way out: rows, reports and bundles."""
