"""Documents, manifests and settings, each read for what it declares and the code that it holds."""
