"""Finding secrets, and masking them in what is shown."""
