"""Decides whether a command may run, and whether it is destructive."""
