"""Stops a line that would copy, upload or commit a secret file until the user allows it.

A program that loads `.env` for itself does not name it beside a way out, so it just runs. Like all judging, this
prevents accidents: it cannot see what a script does.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agentic_workspace.actions import Restriction
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.shell.parsing import Part
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import protected

MAX_MATCHES = 1000
_COPIES = ("cp", "mv", "ln", "install", "rsync", "scp")
"""The last operand of these is where the copy goes."""
_ARCHIVES = ("tar", "zip", "7z", "jar")
_SENDS = ("curl", "wget", "gh", "nc", "http", "ssh", "tee", "dd", "gzip", "bzip2", "xz", "base64", "xxd", "od")
"""These put their input where masking does not reach: another host, a file, or another encoding."""
_PRINTS = ("cat", "head", "tail", "grep", "rg", "sed", "awk", "cut", "sort", "uniq", "tr", "jq", "nl", "paste")
_GIT_STORES = ("add", "stash", "commit", "hash-object", "update-index")
_NOT_SENT = {"--cacert", "--cert", "--key", "--ca-certificate", "--certificate", "--netrc-file", "--exclude"}
"""Options whose value is used to sign in, or is left out."""


def restriction(parts: Sequence[Part], cwd: Path, workspace: Workspace) -> Restriction | None:
    taken: list[str] = []
    printed: list[str] = []
    has_way_out = False
    for part in parts:
        if part.name == "cd" and len(part.words) == 2 and UNKNOWN not in part.words[1]:
            cwd = cwd / part.words[1]
        finder = _Finder(workspace, cwd)
        for words in wrappers.unwrapped(part.words) if part.words else []:
            program = os.path.basename(words[0])
            taken += _taken(program, words[1:], finder)
            if program in (*_PRINTS, *_SENDS):
                inputs = [name for operator, name in part.files if operator == "<"]
                found = finder.named([*words[1:], *inputs])
                is_saved = any(">" in operator and _is_file(name) for operator, name in part.files)
                if program in _SENDS or is_saved:
                    taken += found
                elif part.feeds or part.is_nested:
                    printed += found
                has_way_out = has_way_out or program in _SENDS or (is_saved and part.is_fed)
    names = list(dict.fromkeys(taken + printed if has_way_out else taken))
    if not names:
        return None
    message = f"This would copy, send or commit what is in a secret file: {some(names)}."
    return Restriction("PROTECTED_PATH", message, "Leave it out, or let the program load the file for itself.")


def _taken(program: str, words: Sequence[str], finder: "_Finder") -> list[str]:
    """The secret files that a program copies as they are."""
    if program in _COPIES:
        sources = operands(words) if has(words, "t", "--target-directory") else operands(words)[:-1]
        return finder.named(sources) + ([] if program in ("mv", "ln") else finder.within(sources, words))
    if program in _ARCHIVES and not re.fullmatch(r"-?[a-z]*[xt][a-z]*|--extract|--list", "".join(words[:1])):
        packed = words[: words.index("-x")] if "-x" in words else words
        return finder.named(packed) + finder.within(operands(packed), words)
    verb = next((word for word in operands(words)[:3] if word in _GIT_STORES), "") if program == "git" else ""
    if not verb:
        return []
    rest = words[words.index(verb) + 1 :]
    # Unless it is forced, git is told to ignore secret files.
    if verb == "add" and has(rest, "f", "--force"):
        return finder.named(rest) + finder.within(operands(rest) or ["."], [])
    if verb == "stash" and has(rest, "a", "--all"):
        return finder.within(["."], [])
    return finder.named([word for before, word in zip(["", *rest], rest, strict=False) if before != "-m"])


def _is_file(target: str) -> bool:
    return not re.fullmatch(r"&?\d|/dev/(null|stdout|stderr)", target)


class _Finder:
    """Finds the existing secret files that words stand for."""

    def __init__(self, workspace: Workspace, cwd: Path) -> None:
        self.workspace, self.cwd = workspace, cwd

    def named(self, words: Sequence[str]) -> list[str]:
        pairs = zip(["", *words], words, strict=False)
        meant = [word for before, word in pairs if _NOT_SENT.isdisjoint((before, word.partition("=")[0]))]
        names = (name for word in meant for name in self._names(word))
        return [name for name in names if self.workspace.is_secret(name)]

    def within(self, sources: Sequence[str], words: Sequence[str]) -> list[str]:
        """Those inside the folders among `sources`, unless an option among `words` leaves them out."""
        root = self.workspace.root
        folders = [root / name for word in sources for name in self._names(word) if os.path.isdir(root / name)]
        if not folders:
            return []
        excluded = re.findall(r"""(?:--exclude[= ]|-x )["']?([^\s"']+)""", " ".join(words).replace(UNKNOWN, ""))
        secrets = protected.secrets(root, self.workspace.secret_patterns)
        inside = (path for path in secrets if any(map(path.is_relative_to, folders)))
        kept = (path for path in inside if not any(fnmatch(path.name, os.path.basename(each)) for each in excluded))
        return [path.relative_to(root).as_posix() for path in kept]

    def _names(self, word: str) -> Iterator[str]:
        """A file may be named inside a word, as in `@.env`, `file=@.env;type=text/plain` or `if=.env`."""
        text = word.replace(UNKNOWN, "").strip("\"'").replace("$PWD", ".")
        for spelled in {text, re.split("[=@<]", text.partition(";")[0])[-1]}:
            if not spelled or len(spelled) > 1000 or spelled.replace("\\", "/").startswith("//"):
                continue
            for match in islice(glob.iglob(spelled, root_dir=self.cwd), MAX_MATCHES):
                path = self.cwd / match
                yield from filter(None, map(self.workspace.name_of, {os.path.normpath(path), os.path.realpath(path)}))
