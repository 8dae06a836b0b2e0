"""Deep research: searching, reading and summarising in the background."""
