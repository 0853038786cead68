"""Running semgrep."""
