"""Requests as people type them, on whole projects. The tasks are data: one TOML file for each project."""
