"""Putting a judge to the test. Nothing here is evidence: it enters no reading."""
