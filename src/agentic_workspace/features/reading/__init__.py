"""Shows one file to a model: its lines, or what it is."""
