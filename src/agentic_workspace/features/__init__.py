"""What the tools can do, one subject to a package."""
