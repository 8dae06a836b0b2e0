"""Parsers: which language a file is in, what it defines, and whether it is well formed."""
