"""The engine of `chat`, taking one turn of a chat in LM Studio's window."""
