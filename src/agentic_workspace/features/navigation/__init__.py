"""Definitions, references, renames and type errors, from language servers."""
