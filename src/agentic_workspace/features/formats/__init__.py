"""Files that are not plain text, read in a worker process."""
