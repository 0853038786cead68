"""What has landed on a branch, and who signed it."""
