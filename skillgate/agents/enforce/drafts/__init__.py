"""Writes that were stopped, kept as changes to review."""
