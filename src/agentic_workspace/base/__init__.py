"""Text, settings and operating-system differences, which every other package uses."""
