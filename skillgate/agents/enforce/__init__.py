"""Keeping the files on disk in step with the ledger. Only this package combines the two."""
