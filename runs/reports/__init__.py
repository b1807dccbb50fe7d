"""Exports, reports, and the sentences and number formats that all front ends share."""
