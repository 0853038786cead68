"""Who may sign, what they sign, where it is kept, and whether it is enough."""
