"""The review server. Like the terminal, it signs through a desk's `prepare` and `accept`."""
