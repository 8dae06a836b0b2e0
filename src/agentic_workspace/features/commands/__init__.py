"""The model's commands: reading and judging them, running them as jobs, and recording what they changed."""
