"""The approval and history page."""
