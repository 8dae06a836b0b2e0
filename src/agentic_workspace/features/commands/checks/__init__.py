"""Finds a project's linters and tests, and reads their output."""
