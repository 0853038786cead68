"""One check a file. scan/registry.py lists them."""
