"""A project's source files, read once for one search."""

import hashlib
import os
import re
from functools import cached_property
from itertools import islice

from agentic_workspace.base.texts import text
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.checks.toolchains import is_test, of_file
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import extension_of, language_of
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace

MAX_FILES = 20_000
MAX_FILE_BYTES = 500_000
MAX_READ_BYTES = 40_000_000
PROSE = (".md", ".txt", ".rst")
_OTHER_CODE = ("rb", "php", "cs", "kt", "swift", "lua", "sh", "pl", "scala", "dart", "ex", "zig", "vue", "svelte")
_NAME = re.compile(r"(?<![\w./\\:-])[\w.][\w/-]*(?:\.[\w-]+)*\.[A-Za-z]\w{0,7}\b")


def file_names(words: str) -> list[str]:
    """Whatever in `words` is spelled like the name of a file."""
    return list(dict.fromkeys(name.removeprefix("./") for name in _NAME.findall(words)))


class Sources:
    """Secret and ignored files are not among them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._texts: dict[str, str] = {}
        self._definitions: dict[str, list[Definition]] = {}
        self._bytes: dict[str, bytes] = {}
        self._read_bytes = 0

    @cached_property
    def names(self) -> list[str]:
        files = (name for name, entry in walk(self.workspace) if entry.is_file(follow_symlinks=False))
        return [name for name in islice(files, MAX_FILES) if not self.workspace.is_secret(name)]

    @cached_property
    def code(self) -> list[str]:
        """The names of the program's own files: no data, prose or tests."""
        programs = (name for name in self.names if language_of(name) or extension_of(name) in _OTHER_CODE)
        return [name for name in programs if not is_test(name)]

    def named_in(self, words: str) -> list[str]:
        """The files that `words` name, by their whole path or by its end."""
        found: list[str] = []
        for said in file_names(words)[:50]:
            found += [said] if said in self.names else [name for name in self.names if name.endswith(f"/{said}")][:3]
        return found

    def text(self, name: str) -> str:
        """With LF line ends. Empty for what is missing, secret, binary or too large."""
        if name not in self._texts:
            raw = self._read(name)
            self._texts[name] = raw.replace("\r\n", "\n").replace(text.line_break(raw), "\n")
        return self._texts[name]

    def is_in_test(self, name: str, line: int) -> bool:
        """Rust keeps tests at the end of the file that they test."""
        toolchain = of_file(name)
        first = toolchain.first_inline_test(self.text(name)) if toolchain else None
        return is_test(name) or (first is not None and line >= first)

    def sha256(self, name: str) -> str:
        """Of the bytes that `text` came from."""
        self.text(name)
        return hashlib.sha256(self._bytes.get(name, b"")).hexdigest()

    def lines(self, name: str) -> list[str]:
        return self.text(name).removesuffix("\n").split("\n")

    def definitions(self, name: str) -> list[Definition]:
        if name not in self._definitions:
            self._definitions[name] = definitions(name, self.text(name))
        return self._definitions[name]

    def around(self, name: str, line: int) -> Definition | None:
        """The outermost function that holds `line`, or else the innermost definition."""
        holding = [each for each in self.definitions(name) if each.first <= line <= each.last]
        return next((each for each in holding if each.kind == "function"), holding[-1] if holding else None)

    def _read(self, name: str) -> str:
        try:
            path = self.workspace.check_readable(self.workspace.resolve(name, near=False)).path
            if not path.is_file() or os.path.getsize(path) > MAX_FILE_BYTES or self._read_bytes > MAX_READ_BYTES:
                return ""
            data = self._bytes[name] = path.read_bytes()
        except (Refusal, OSError):
            return ""
        self._read_bytes += len(data)
        return decoded.text if (decoded := text.decode(data)) else ""
