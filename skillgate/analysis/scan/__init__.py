"""Findings: whatever else a change introduces that is worth a look."""
