"""Reading, editing, starting and idling, beside the fastest peer and a bare SDK server."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import psutil

from benchmarks import rivals
from benchmarks.common import PROGRAM, Client, Figure, django, interleave, ratio, scratch, serve

MODULE = "django/db/models/query.py"
"""106 KB."""
LINE = "MAX_GET_RESULTS = {}\n"


def measure() -> list[Figure]:
    figures = [*_starting(), _under_load()]
    for name, copies in (("Django", 1), ("ten Djangos", 10)):
        with scratch() as folder:
            shutil.copytree(django(copies), folder, dirs_exist_ok=True)
            module = MODULE if copies == 1 else f"copy0/{MODULE}"
            with serve(folder, language_servers="off") as ours, rivals.peer(folder) as peer:
                figures += [_reading(name, ours, peer, folder, module), _editing(name, ours, peer, folder, module)]
    return [*figures, *_floor(), _checking()]


def _floor() -> list[Figure]:
    with scratch(), serve(django()) as ours, rivals.bare() as bare, rivals.peer(django()) as peer:
        read, nothing, peers_read = interleave(
            1000,
            lambda: ours("inspect", "read", path=MODULE, start_line=1, end_line=200),
            lambda: bare.tool("echo"),
            lambda: peer.tool("read_text_file", path=str(django() / MODULE), head=200),
        )
    return [
        ratio("Read 200 lines, against a bare SDK call that does nothing", read, nothing, 2),
        ratio("That bare call, against the peer's read", nothing, peers_read, None),
    ]


def _checking() -> Figure:
    with scratch() as folder:
        shutil.copytree(django(), folder, dirs_exist_ok=True)
        numbers = count(21)

        def edit(client: Client) -> None:
            number = next(numbers)
            client("inspect", "read", path=MODULE, start_line=1, end_line=50)
            client("edit", "replace", path=MODULE, search=LINE.format(number), replace=LINE.format(number + 1))

        with serve(folder) as checked, serve(folder, language_servers="off") as unchecked:
            times = interleave(20, lambda: edit(checked), lambda: edit(unchecked))
    return ratio("Read and edit with the look for new errors, against without (Django)", times[0], times[1], None)


def _reading(name: str, ours: Client, peer: Client, folder: Path, module: str) -> Figure:
    times = interleave(
        1000,
        lambda: ours("inspect", "read", path=module, start_line=1, end_line=200),
        lambda: peer.tool("read_text_file", path=str(folder / module), head=200),
    )
    return ratio(f"Read 200 lines, against the peer ({name})", times[0], times[1], 1.0)


def _editing(name: str, ours: Client, peer: Client, folder: Path, module: str) -> Figure:
    twin = shutil.copy(folder / module, (folder / module).with_name("query_twin.py"))
    mine, theirs = (((LINE.format(number), LINE.format(number + 1)) for number in count(21)) for _ in range(2))
    times = interleave(
        200,
        lambda: ours("edit", "replace", path=module, **dict(zip(("search", "replace"), next(mine), strict=True))),
        lambda: peer.tool(
            "edit_file", path=str(twin), edits=[dict(zip(("oldText", "newText"), next(theirs), strict=True))]
        ),
    )
    return ratio(f"Edit one line of 100 KB, against the peer's unsynced edit ({name})", times[0], times[1], None)


def _starting() -> list[Figure]:
    memory: dict[str, int] = {}

    def start(name: str, make: Callable[[], Client]) -> None:
        with make() as client:
            client.rpc("tools/list", {})
            memory[name] = psutil.Process(client.process.pid).memory_info().rss

    with scratch() as folder:
        with serve(folder, permission_mode="manual") as staging:
            for number in range(12):
                staging("edit", "create", path=f"{number}.txt", content="a")
        ours, bare, accept = interleave(
            11,
            lambda: start("ours", lambda: serve(folder, permission_mode="plan")),
            lambda: start("bare", rivals.bare),
            lambda: subprocess.run([*PROGRAM, "-C", str(folder), "accept"], check=True, capture_output=True),
        )
    sizes = f"{memory['ours'] / 1e6:.0f} MB against {memory['bare'] / 1e6:.0f} MB"
    return [
        ratio("Start to tool list, against a bare SDK server", ours, bare, 1.25),
        Figure("Idle memory, against a bare SDK server", memory["ours"] / memory["bare"], "×", 1.25, sizes),
        ratio("`accept`, against our server's start", accept, ours, 0.4),
    ]


def _under_load() -> Figure:
    with scratch() as folder:
        shutil.copytree(django(10), folder, dirs_exist_ok=True)
        with serve(folder) as ours:

            def read() -> float:
                started = time.perf_counter()
                ours("inspect", "read", path=f"copy0/{MODULE}", start_line=1, end_line=200)
                return time.perf_counter() - started

            def search(action: str, **fields: object) -> None:
                ours.post("tools/call", {"name": "workspace_inspect", "arguments": {"action": action, **fields}})

            idle = statistics.median(read() for _ in range(300))
            ours("command", "start", executable="python", args=["-c", "while True: pass"], timeout_seconds=60)
            search("semantic_search", query="where are passwords hashed")
            busy = []
            for _ in range(6):
                search("search", query=r"def \w+_zebra\(", regex=True)
                busy += [read() for _ in range(40)]
            ours("command", "cancel")
    return ratio(
        "A read during a search, an index build and a command, against idle", statistics.median(busy), idle, 10
    )
