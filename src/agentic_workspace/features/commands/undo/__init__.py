"""Records what a command changed, so that it can be undone."""
