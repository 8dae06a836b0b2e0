"""What edits cost: against a bare write, as they grow, as the history grows, and on the worst inputs for matching."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits.replacing import replacements
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import Store, commit, transactions
from agentic_workspace.store.changes import ABSENT, FOLDER, Change
from benchmarks.common import Client, Figure, interleave, ratio, scratch, serve

METHOD = "    def method_{0}(self, value):\n        total = self.base + value * {0}\n        return total\n\n"
MATCHED_CHARS = 2_000_000


class UnsyncedDisk(Disk):
    """Only for making a long history quickly."""

    def sync(self, path: Path) -> None:
        pass


def one_line_edit(client: Client, root: Path) -> Callable[[], object]:
    """In the middle of a 100 KB Python file that is a single class."""
    methods = [METHOD.format(number) for number in range(1050)]
    methods.insert(525, "    def marked(self):\n        return 'mark 0'\n\n")
    (root / "big.py").write_text("class Big:\n" + "".join(methods))
    turns = count()

    def edit() -> str:
        turn = next(turns)
        return client("edit", "replace", path="big.py", search=f"'mark {turn}'", replace=f"'mark {turn + 1}'")

    return edit


def many_files(client: Client, root: Path, files: int) -> Callable[[], object]:
    names = [f"of{files}/{number // 50}/{number}.txt" for number in range(files)]
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{name}\nturn 0\n")
    turns = count()

    def edit() -> str:
        turn = next(turns)
        change = {"action": "replace", "search": f"turn {turn}", "replace": f"turn {turn + 1}"}
        return client("edit", "apply", operations=[change | {"path": name} for name in names])

    return edit


def add_history(root: Path, length: int) -> None:
    store, settings = Store(root, UnsyncedDisk()), Settings()
    with store.lock():
        for number in range(length):
            change = Change(f"old{number}", ABSENT, FOLDER)
            commit.record(store, settings, transactions.Transaction(f"tx_old{number}", "old", [change]), {})
    if sync := getattr(os, "sync", None):
        sync()  # Or the first timed commits would pay for all of this.


def slowest_match() -> tuple[float, str]:
    code = "".join(METHOD.format(number) for number in range(25_000))[:MATCHED_CHARS]
    block = METHOD.format(19_000)
    cases = {
        "a hit": (code, block),
        "a loose hit": (code.replace("\n", "\r\n")[:MATCHED_CHARS], block.replace("    ", "\t").replace(" = ", "=")),
        "a miss": (code, block.replace("base", "other")),
        "a long miss": (code, code[:500_000] + "?"),
        "a long loose hit": (code, code[:500_000].replace("    ", "\t")),
        "every one of many": (code, "self.base"),
        "every one of many, loosely": ("    f(a, b)\n" * 9999 + code[120_000:], "f(a,b)"),
        "one letter": ("a" * MATCHED_CHARS, "a" * 100_000 + " a"),
        "equal lines": ("x = 1\n" * (MATCHED_CHARS // 6), "x=1\n" * 50),
        "blank lines": (" \r\n" * (MATCHED_CHARS // 3) + "x", "x y\nz"),
        "one long line": ("f(a, b); " * (MATCHED_CHARS // 9), "f(a,c)\\n"),
    }
    times = []
    for name, (text, search) in cases.items():
        started = time.perf_counter()
        with suppress(Refusal):
            replacements("f.py", text, search, search + "changed\n", name.startswith("every"), [])
        times.append((time.perf_counter() - started, name))
    return max(times)


def measure() -> list[Figure]:
    with scratch() as fresh:
        (aged := fresh.with_name("aged")).mkdir()
        add_history(aged, 10_000)
        with serve(fresh, language_servers="off") as young, serve(aged, language_servers="off") as old:
            plain, with_history = interleave(60, one_line_edit(young, fresh), one_line_edit(old, aged))
            recall, long_recall = interleave(60, lambda: young("inspect", "changes"), lambda: old("inspect", "changes"))
            hundred, thousand = interleave(3, many_files(young, fresh, 100), many_files(young, fresh, 1000))
    seconds, case = slowest_match()
    return [
        ratio("Transaction of 1,000 files against 100", thousand, hundred, 12),
        ratio("Edit with 10,000 transactions in the history against none", with_history, plain, 1.2),
        ratio("`inspect changes` with that history against 60 edits", long_recall, recall, 1.2),
        Figure("Slowest match in a 2 MB file", seconds, "s", 1, case),
    ]
