"""Finding the user's secret values, so that they can be masked."""
