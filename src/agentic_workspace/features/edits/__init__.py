"""Edits: operations work on an overlay in memory, which yields the changes that the store commits."""
