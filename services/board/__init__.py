"""Read committed state over HTTP."""
