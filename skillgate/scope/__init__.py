"""Which files are gated, and which unit each of them belongs to."""
