"""Text for a model or a person: decoded, made safe, cut to size, and ranked."""
