"""What is signed and what is held, with the content of both."""
