"""One reading of a file, which extraction, the checks and the guard all share."""
