"""The user's own model as a second reader. It is asked after the verdict, and only adds."""
