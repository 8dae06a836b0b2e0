"""Lets ripgrep do the reading. It is shown at least the files that `walk` gives, and asked for at least our lines."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from io import BufferedReader
from typing import cast

from agentic_workspace.features.search.pattern import Pattern
from agentic_workspace.features.search.scan import MAX_HITS_PER_FILE, count_matching
from agentic_workspace.files import ignores
from agentic_workspace.files.walk import is_folder, prefix_of

_OPTIONS = (
    *("--no-config", "--no-messages", "--hidden", "--no-require-git", "--no-mmap", "--color=never"),
    *("--no-ignore-dot", "--no-ignore-global", "--no-ignore-parent", "--no-ignore-exclude", "--path-separator=/"),
    *("--null", "--heading", "--line-number", "--max-columns=1000", f"--max-count={MAX_HITS_PER_FILE}"),
)
_BINARY = b"WARNING: stopped searching binary file"
_NOTEBOOK = '"cell_type"'
"""A notebook is searched as its cells, not as its JSON, so ripgrep is asked to name every one."""
_NUMBERED = re.compile(r"(?m)^\d+:([^\r\n]*)")
_STRAY_RETURN = re.compile(rb"\r[^\n]")
MAX_PRUNED = 100


class Unusable(Exception):
    """This ripgrep did not take the search, so the built-in scan must."""


def candidates(
    program: str, rules: ignores.Rules, start: str, wanted: list[str], pattern: Pattern, deadline: float
) -> Iterator[tuple[str, int | None]]:
    """Each file that may match, with its number of matching lines if that is certain. Raises TimeoutError."""
    prefix = prefix_of(start)
    case = "--ignore-case" if pattern.ignore_case else "--case-sensitive"
    expressions = "--regexp", pattern.coarse, "--regexp", _NOTEBOOK
    argv = [program, *_OPTIONS, case, *_only(wanted), *_pruned(rules, prefix), *expressions, "./"]
    quiet, flags = subprocess.DEVNULL, getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        process = subprocess.Popen(
            argv, cwd=rules.root + prefix, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, creationflags=flags
        )
    except OSError:
        raise Unusable from None
    timer = threading.Timer(deadline - time.monotonic(), process.kill)
    timer.start()
    spoke = False
    with process:
        try:
            for name, lines in _files(cast(BufferedReader, process.stdout)):
                spoke = True
                yield prefix + os.fsdecode(name[2:]), _certain(lines, pattern, deadline)
            process.wait()
        finally:
            timer.cancel()
            process.kill()
    if time.monotonic() >= deadline:
        raise TimeoutError
    # 2 is also the code for one unreadable file among many.
    if process.returncode not in (0, 1) and not (process.returncode == 2 and spoke):
        raise Unusable


def _files(output: BufferedReader) -> Iterator[tuple[bytes, bytes]]:
    """Each file is printed as its name, a NUL and its lines; a blank line comes between two."""
    held = bytearray()
    while data := output.read1(1 << 16):
        held += data
        while b"\n" in data and (cut := held.find(b"\0")) >= 0:
            if (end := held.find(b"\n\n", max(cut, len(held) - len(data) - 1))) < 0:
                break
            yield bytes(held[:cut]), bytes(held[cut + 1 : end + 1])
            del held[: end + 2]
    name, _, lines = bytes(held).partition(b"\0")
    if lines:
        yield name, lines


def _certain(lines: bytes, pattern: Pattern, deadline: float) -> int | None:
    """None where only the whole file can tell: it has cells, another encoding, a NUL, a very long line or a lone CR."""
    if b":[Omitted long" in lines or _BINARY in lines or _STRAY_RETURN.search(lines):
        return None
    if _NOTEBOOK.encode() in lines.lower():
        return None
    try:
        shown, printed = lines.decode(), lines.count(b"\n")
        if pattern.exact and (pattern.literal or (shown.isascii() and "\r" not in shown)):
            return printed
        return count_matching(_NUMBERED.findall(shown), pattern, deadline) if printed < MAX_HITS_PER_FILE else None
    except (UnicodeDecodeError, TimeoutError):
        return None


def _only(wanted: list[str]) -> list[str]:
    """Saves reading files that the glob will drop, when every part of it ends in a simple name."""
    names = [glob.rpartition("/")[2] for glob in wanted]
    simple = all(re.fullmatch(r"[\w.*-]+", name, re.ASCII) and name.strip("*") for name in names)
    # A type, unlike `--glob`, does not overrule the ignore files.
    either_case = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", name.lower()) for name in names)
    return [*(f"--type-add=wanted:{name}" for name in either_case), "--type=wanted"] if names and simple else []


def _pruned(rules: ignores.Rules, prefix: str) -> list[str]:
    """Saves reading folders whose hits would be dropped."""
    with os.scandir(rules.root + prefix) as entries:
        hidden = [entry.name for entry in entries if is_folder(entry) and rules.hides(prefix, entry.name, True)]
    here = [f"/{name}/" for name in hidden if re.fullmatch(r"[\w.-]+", name)][:MAX_PRUNED]
    anywhere = [f"{name}/" for name in rules.usual - ignores.BUILDS]
    unruled = [] if rules.heeds_gitignore else ["--no-ignore-vcs"]
    return [*unruled, *(f"--glob=!{glob}" for glob in (*ignores.NEVER, *anywhere, *here))]
