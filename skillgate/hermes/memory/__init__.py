"""What a Hermes home remembers, and where. Nothing there is changed, and no model is asked."""
