"""Finding where a fact lives."""
