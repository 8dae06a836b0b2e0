"""Guided work: the harness does the procedure, and the model answers one small question at a time."""
