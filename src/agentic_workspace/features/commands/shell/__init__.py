"""Lines for bash: reading them, running them, and what carries over from one to the next."""
