"""Counting the signatures of a repository for an agent."""
