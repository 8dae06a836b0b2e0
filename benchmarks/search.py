"""Searching and finding against ripgrep itself, on Django's source and on ten copies of it; and reading a huge log."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.common import Client, Figure, django, interleave, ratio, scratch, serve
from benchmarks.relevance import ranked

TEXT, REGEX = "get_queryset", r"def \w+_view\("
QUESTION = "where are passwords hashed and verified"
LOG_LINES = 10_000_000
# The server looks for rg in the usual folders whatever PATH says, so it is started with that look-up answering "no".
WITHOUT_RG = (
    "from agentic_workspace.spawn import programs; programs.own_program = lambda name, root: None; "
    "from agentic_workspace.cli import main; main()"
)


def measure() -> list[Figure]:
    return [*on_tree(django(), "Django", 9), *on_tree(django(10), "10 × Django", 3), huge_log()]


def on_tree(root: Path, label: str, rounds: int) -> list[Figure]:
    def rg(*words: str) -> Callable[[], object]:
        argv = [shutil.which("rg") or "rg", "--no-config", *words]
        return lambda: subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True)

    files = [str(path) for path in root.rglob("*")]
    with scratch(), serve(root) as call, Client([sys.executable, "-c", WITHOUT_RG, "serve", str(root)]) as alone:
        ranked(call, QUESTION)
        rg_text, text, scan, semantic, rg_regex, regex, rg_files, find, overview, stamps = interleave(
            rounds,
            rg("-nS", "-F", TEXT),
            lambda: call("inspect", "search", query=TEXT),
            lambda: alone("inspect", "search", query=TEXT),
            lambda: call("inspect", "semantic_search", query=QUESTION),
            rg("-nS", REGEX),
            lambda: call("inspect", "search", query=REGEX, regex=True),
            rg("--files"),
            lambda: call("inspect", "find", glob="*.py"),
            lambda: call("inspect", "overview"),
            lambda: all(map(os.lstat, files)),
        )

        def after_an_edit() -> None:
            os.utime(next(root.rglob("README.rst")))
            call("inspect", "semantic_search", query=QUESTION)

        rg_again, caught_up = interleave(rounds, rg("-nS", "-F", TEXT), after_an_edit)
    return [
        ratio(f"search for text against rg, {label}", text, rg_text, 1.25),
        ratio(f"search for a regex against rg, {label}", regex, rg_regex, 1.25),
        ratio(f"the built-in scan against rg, {label}", scan, rg_text, 5),
        ratio(f"find against rg --files, {label}", find, rg_files, 1.5),
        ratio(f"overview against find, {label}", overview, find, 1),
        ratio(f"warm semantic_search against rg, {label}", semantic, rg_text, 1),
        ratio(f"semantic_search after one outside edit, against rg, {label}", caught_up, rg_again, None),
        ratio(f"only asking each file for its time and size, against rg, {label}", stamps, rg_text, None),
    ]


def huge_log() -> Figure:
    with scratch() as root:
        (root / "small.log").write_text("a line\n")
        with open(root / "huge.log", "wb") as file:
            for first in range(1, LOG_LINES, 10_000):
                file.write(b"".join(b"%49d\n" % number for number in range(first, first + 10_000)))
        with serve(root) as call:
            call("inspect", "read", path="small.log")
            server, middle = psutil.Process(call.process.pid), LOG_LINES // 2
            before = _peak(server)
            shown = call("inspect", "read", path="huge.log", start_line=middle, end_line=middle + 199)
            assert f" {middle + 199}" in shown
            return Figure("extra memory to read the middle of a 500 MB log", (_peak(server) - before) / 1e6, "MB", 20)


def _peak(process: psutil.Process) -> int:
    """The most memory that it has had resident; on macOS, which keeps no such figure, what it has now."""
    if sys.platform == "linux":
        return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    else:
        memory = process.memory_info()
        return int(getattr(memory, "peak_wset", memory.rss))
