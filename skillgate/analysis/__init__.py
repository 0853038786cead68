"""What a change lets a skill do. It can raise a quorum or deny a change, and never pass one."""
