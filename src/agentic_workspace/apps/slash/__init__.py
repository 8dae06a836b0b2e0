"""What a person types to decide and to steer, in any client, and what the model is then told."""
