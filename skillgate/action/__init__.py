"""The action for GitHub, Gitea and Forgejo: it runs the check, and publishes the report."""
