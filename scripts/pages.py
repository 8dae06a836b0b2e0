"""Markdown for the generated parts of the docs."""

from pathlib import Path


def replace_block(page: Path, name: str, text: str) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    page.write_bytes(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}".encode())
