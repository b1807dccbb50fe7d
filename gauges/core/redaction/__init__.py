"""Masking personal data in texts and JSON."""
