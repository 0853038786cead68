"""Reviewing in a browser: one more front end on a desk's `prepare` and `accept`."""
