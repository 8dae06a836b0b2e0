"""The paths that a command line or a program spells out. It goes by the text, so it sees into `python -c` too."""

import fnmatch
import re
from collections.abc import Iterable

MAX_GLOBS = 200
_BARE = re.compile(r"""[^\s"'`;|&<>(){},=:]{1,300}""")
_QUOTED = (re.compile(r"'([^'\n]{1,300})'"), re.compile(r'"([^"\n]{1,300})"'))
_REDIRECT = re.compile(r""">\|?\s*(?:"([^"\n]{1,300})"|'([^'\n]{1,300})'|([^\s"';|&<>()]{1,300}))""")


def words(line: str) -> list[str]:
    return [*_BARE.findall(line), *strings(line)]


def strings(code: str) -> list[str]:
    return [found for pattern in _QUOTED for found in pattern.findall(code)]


def redirect_targets(line: str) -> list[str]:
    return ["".join(spellings) for spellings in _REDIRECT.findall(line)]


class Mentions:
    """`name in mentions` if a word is that path, its end, one of its folders, or a pattern that matches it."""

    def __init__(self, found: Iterable[str]) -> None:
        self._words = {word.replace("\\", "/").removeprefix("./").strip("/") for word in found}
        # A bare `*` says nothing about any one file.
        globs = sorted(word for word in self._words if "*" in word and re.search(r"\w", word))[:MAX_GLOBS]
        self._globs = re.compile("|".join(map(fnmatch.translate, globs))) if globs else None

    def __contains__(self, name: str) -> bool:
        parts = name.split("/")
        for start in range(len(parts)):
            if any("/".join(parts[start:end]) in self._words for end in range(start + 1, len(parts) + 1)):
                return True
            if self._globs and self._globs.match("/".join(parts[start:])):
                return True
        return False
