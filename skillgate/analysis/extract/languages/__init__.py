"""Programming languages, each parsed for what its code does."""
