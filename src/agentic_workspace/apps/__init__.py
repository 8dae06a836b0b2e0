"""The programs that a person or a client talks to."""
