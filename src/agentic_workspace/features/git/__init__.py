"""Git and GitHub: reading a repository safely, and preparing changes to it as effects."""
