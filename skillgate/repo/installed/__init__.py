"""What installers have put on a machine, and the sources that their lock files name."""
