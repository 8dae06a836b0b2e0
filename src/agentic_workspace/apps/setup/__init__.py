"""Setting clients up, and finding what is wrong with them."""
