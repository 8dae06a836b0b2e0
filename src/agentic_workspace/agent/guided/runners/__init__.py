"""Scripts that are sent to the project's own interpreter to run an example."""
