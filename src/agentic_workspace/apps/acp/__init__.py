"""The Agent Client Protocol: the engine of `chat`, shown in an editor."""
