"""The report and the evidence sheet in GitHub's Markdown."""
