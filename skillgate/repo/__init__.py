"""The gate on a Git repository: checking a proposal, signing it, and auditing the history."""
