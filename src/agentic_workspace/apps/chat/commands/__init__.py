"""The slash commands that only our own chat has."""
