"""The conversation engine that the terminal, editors and LM Studio share."""
