"""The skills folders: reading them, and putting signed bytes there."""
