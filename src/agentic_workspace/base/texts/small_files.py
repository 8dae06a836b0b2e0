"""Reads another program's settings file, where one that is missing or unreadable says nothing."""

import os
from pathlib import Path


def read(path: Path, most_chars: int = 200_000) -> str:
    try:
        if not os.path.isfile(path):  # Opening a pipe would wait for ever.
            return ""
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(most_chars)
    except OSError:
        return ""
