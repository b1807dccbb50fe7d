"""The pages that need no runs or datasets."""
