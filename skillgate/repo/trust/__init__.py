"""Counting the signatures of another repository."""
