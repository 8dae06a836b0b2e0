"""`agentic-workspace live`, with the defaults for the results that this repository publishes."""
