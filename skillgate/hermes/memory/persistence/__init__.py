"""The supervised persistence test, and its sheet."""
