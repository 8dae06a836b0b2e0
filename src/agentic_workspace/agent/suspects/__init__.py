"""From a test run's output to the code that most likely made it fail."""
