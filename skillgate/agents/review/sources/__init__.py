"""The repositories that an agent trusts: starting to, syncing with them, and proposing to them."""
