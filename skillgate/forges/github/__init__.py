"""GitHub: its events, its API, and what a step of an action can show."""
