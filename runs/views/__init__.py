"""The pages that need runs or datasets. Each area is a package with its own urls."""
