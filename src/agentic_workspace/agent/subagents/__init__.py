"""Runs of the agent loop that a model starts, in the background."""
