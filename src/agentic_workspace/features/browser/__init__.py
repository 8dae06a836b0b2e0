"""A real browser, driven through Playwright, behind the same address guard as research."""
