"""Self-contained pages. The modules prepare values, and `templates/` holds all the HTML."""
