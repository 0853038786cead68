"""Linting what memory holds."""
