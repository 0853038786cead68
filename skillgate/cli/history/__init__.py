"""The commands that read the history of a branch."""
