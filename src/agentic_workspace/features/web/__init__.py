"""All that leaves the machine for research or the browser: the address guard, requests, extraction and search."""
