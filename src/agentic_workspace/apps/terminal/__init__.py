"""The terminal: `chat` draws a conversation, and `run` does one task with nobody there."""
