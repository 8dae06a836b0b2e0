"""The values in the workspace's secret files, in the user's own settings and in the environment."""

import os
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.texts import secrets, small_files
from agentic_workspace.files import personal, rules
from agentic_workspace.spawn import protected

MAX_FILES = 100
MAX_FILE_CHARS = 100_000
MAX_VALUES = 1000
MIN_LENGTH = 6
RESCAN_SECONDS = 5
_SETTING = re.compile(
    r"""((?:export )?["']?(?://\S+:)?[\w.-]+["']?\s*[=:]\s*)"""
    r"""(?:"(.*)"|'(.*)'|([^=].*?)),?(?:\s+#.*)?"""
)
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|_pwd|auth(?!or)|credential|salt")
# Values such as `development` and `http://localhost:3000` are all over ordinary output.
_ORDINARY = re.compile(r"[a-z_.-]+|[\d.]+|https?://[\w.:/-]+|[.~]?/[\w./-]*")
_WORD = r"(?:[A-Z]?[a-z]{1,19}|[A-Z]{1,19})"
# Words, a duration, an algorithm such as HS256, a reference to another variable, or a file's name.
_WORDS = re.compile(rf"{_WORD}(?:[_. -]+{_WORD})*|\d+[a-z]{{1,3}}|[A-Z]{{2}}\d{{3}}|\$[{{(A-Z].*|[\w/-]+\.[a-z]{{2,4}}")
_XML_SETTING = re.compile(r"""(?i)(?:<password>|<passphrase>|password" value=")([^<"]+)""")
_CERTIFICATE = re.compile(r"(?s)-----BEGIN CERTIFICATE-----.*?(?:-----END CERTIFICATE-----|\Z)")
_EXAMPLES = (".env.example", ".env.sample", ".env.template")


class Setting(NamedTuple):
    name: str
    """All that comes before the value in its line."""
    value: str
    line: str

    @property
    def is_distinctive(self) -> bool:
        """Whether the value is surely secret wherever it appears. Masking `postgres` in all code would garble it."""
        if address := re.fullmatch(r"\w+://[^/]+(/.*)?", self.value):
            return secrets.is_random(address[1] or "")  # A webhook's address is its key.
        if _SECRET_NAME.search(self.name) and len(self.value) >= MIN_LENGTH:
            is_plain = _ORDINARY.fullmatch(self.value) or _WORDS.fullmatch(self.value)
            return not is_plain or secrets.is_random(self.value)
        return secrets.is_random(self.value)


def refresh(root: Path, patterns: tuple[str, ...]) -> None:
    """Tells `secrets.mask` the values. It runs for every call, so folders below the top are searched less often."""
    deep = _secret_files(root, patterns, time.monotonic() // RESCAN_SECONDS)
    secrets.remember(root, _distinctive(root, [*protected.secrets_at_top(root, patterns), *deep]))


def masks(root: Path, patterns: tuple[str, ...]) -> dict[bytes, bytes]:
    """For a command's output: each text to hide, and what to show in its place.

    A command can print a secret file, so this also covers its lines and its plainer values.
    """
    files = _files_in(protected.secrets(root, patterns))
    found = {value: secrets.mask_of(value) for value in _distinctive(root, files)}
    for each in (setting for file in files for setting in _settings(file)):
        found[each.line] = each.name + secrets.mask_of(each.value)
        if _SECRET_NAME.search(each.name) and not re.match(r"[.~]?/|https?://", each.value):
            found[each.value] = secrets.mask_of(each.value)
    pairs = ((text, shown) for text, shown in found.items() if len(text) >= MIN_LENGTH)
    return {_bytes(text): _bytes(shown) for text, shown in islice(pairs, MAX_VALUES)}


def _distinctive(root: Path, files: list[Path]) -> list[str]:
    examples = {each.value for name in _EXAMPLES for each in _settings(root / name)}
    own = [each for file in dict.fromkeys(files) for each in _settings(file) if each.value not in examples]
    top = rules.repository_top(root)
    others = [*personal.shell_profiles(), *personal.tool_settings(), personal.npmrc()]
    if top:
        others.append(rules.git_folder(top) / "config")
    elsewhere = [each for file in others for each in _settings(file)]
    variables = os.environ.items()
    elsewhere += [Setting(name, value, value) for name, value in variables if "://" in value or _is_named(name)]
    found = [each.value for each in own if each.is_distinctive]
    found += [each.value for each in elsewhere if _is_named(each.name) and each.is_distinctive]
    found += [secret for each in (*own, *elsewhere) for secret in _shaped(each.line)]
    return list(dict.fromkeys(found))[:MAX_VALUES]


@lru_cache(maxsize=4096)
def _is_named(name: str) -> bool:
    """Outside a secret file, only a name that ends like a secret's counts: `KEY_FILE` and `SSH_AUTH_SOCK` do not."""
    return bool(re.search(r"(?i)(?:key|token|secret|password|passwd|_pass|_pwd|_auth)\W*$", name))


@lru_cache(maxsize=4096)
def _shaped(line: str) -> list[str]:
    return list(secrets.by_shape(line))


@lru_cache(maxsize=8)
def _secret_files(root: Path, patterns: tuple[str, ...], period: float) -> list[Path]:
    return _files_in(protected.secrets(root, patterns))


def _files_in(paths: list[Path]) -> list[Path]:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return list(islice(files, MAX_FILES))


def _settings(path: Path) -> list[Setting]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return _parsed(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=4 * MAX_FILES)
def _parsed(path: Path, *version: int) -> list[Setting]:
    text = small_files.read(path, MAX_FILE_CHARS)
    return [] if "\0" in text else list(_in_lines(_CERTIFICATE.sub("", text).splitlines()))


def _in_lines(lines: list[str]) -> Iterator[Setting]:
    for line in map(str.strip, lines):
        if found := _XML_SETTING.search(line):
            yield Setting("password=", found[1], found[1])
        elif found := _SETTING.fullmatch(line.lstrip("# ")):
            yield Setting(found[1], found[2] or found[3] or found[4] or "", found[0])
        elif not line.startswith(("#", "-----")) and not re.fullmatch(r"[A-Z_]+=", line):
            yield Setting("", line, line)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
