"""The values in the workspace's secret files, so that a command's output does not show them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentic_workspace.spawn import protected

MASK = b"[secret]"
MAX_FILES = 100
MAX_FILE_BYTES = 100_000
MAX_MASKS = 1000
MIN_LENGTH = 6
_SETTING = re.compile(rb"""((?:export )?["']?[\w.-]+["']?\s*[=:]\s*)(?:"(.*)"|'(.*)'|([^=].*?)),?(?:\s+#.*)?""")
_SECRET_NAME = re.compile(rb"(?i)key|token|secret|pass|pwd|auth|credential|salt")
# Values such as `development` and `http://localhost:3000` are all over ordinary output.
_ORDINARY = re.compile(rb"[a-z_.-]+|[\d.]+|https?://[\w.:-]+/?|\.?/[\w./-]*")
_PASSWORD_IN_URL = re.compile(rb"://[^/:@\s]*:([^/@\s]+)@")
_CERTIFICATE = re.compile(rb"(?s)-----BEGIN CERTIFICATE-----.*?(?:-----END CERTIFICATE-----|\Z)")


def masks(root: Path, patterns: tuple[str, ...]) -> dict[bytes, bytes]:
    """Each text to hide, and what to show in its place."""
    paths = protected.secrets(root, patterns)
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    found = (pair for file in islice(files, MAX_FILES) for line in _lines(file) for pair in _in_line(line.strip()))
    return dict(islice(((text, shown) for text, shown in found if len(text) >= MIN_LENGTH), MAX_MASKS))


def _lines(path: Path) -> list[bytes]:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return _CERTIFICATE.sub(b"", file.read(MAX_FILE_BYTES)).splitlines()
    return []


def _in_line(line: bytes) -> Iterator[tuple[bytes, bytes]]:
    if not (setting := _SETTING.fullmatch(line.lstrip(b"# "))):
        if not line.startswith((b"#", b"-----")) and not re.fullmatch(rb"[A-Z_]+=", line):
            yield line, MASK
        return
    name, value = setting[1], setting[2] or setting[3] or setting[4] or b""
    yield setting[0], name + MASK
    if not _ORDINARY.fullmatch(value) or _SECRET_NAME.search(name):
        yield value, MASK
    yield from ((password, MASK) for password in _PASSWORD_IN_URL.findall(value) if not _ORDINARY.fullmatch(password))
