"""What the worker tells an agent about a call."""
