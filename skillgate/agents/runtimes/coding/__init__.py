"""What the coding agents share: a user's folder, projects, and hooks that are commands."""
