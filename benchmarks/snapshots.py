"""What saving for undo costs on Django with 500 MB of ignored data and a node_modules.

Set BENCHMARK_RELEASE to the checkout of an earlier release to compare with that too.
"""

import os
import shutil
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.common import Client, Figure, django, ratio, scratch, serve

ROUNDS = 15
DATA_FILES, DATA_FILE_BYTES = 500, 1_000_000
PACKAGES, PACKAGE_FILES = 500, 20
COMMAND = "mkdir -p django"
"""It changes nothing, but it could. A command that only reads needs no copies at all."""


def measure() -> list[Figure]:
    with scratch() as root, ExitStack() as stack:
        _fill(root)
        homes = {"ours": root.with_name("ours")}
        envs = {"ours": os.environ | {"AGENTIC_HOME": str(homes["ours"])}}
        if release := os.environ.get("BENCHMARK_RELEASE"):
            homes["release"] = root.with_name("release")
            envs["release"] = os.environ | {"AGENTIC_HOME": str(homes["release"]), "PYTHONPATH": f"{release}/src"}
        # Each has a copy of its own, since the two may not share a store's format.
        roots = {
            name: shutil.copytree(root, home.with_suffix(".work"), copy_function=os.link)
            for name, home in homes.items()
        }
        servers = {name: stack.enter_context(serve(roots[name], envs[name], reply_seconds=600)) for name in homes}
        first = {name: _timed(server) for name, server in servers.items()}
        rounds = [{name: _timed(server) for name, server in servers.items()} for _ in range(ROUNDS + 1)][1:]
        disk = {name: sum(path.stat().st_size for path in home.rglob("*")) / 1e6 for name, home in homes.items()}
    figures = []
    for place, clock in enumerate(("wall", "CPU")):
        warm = {name: statistics.median(each[name][place] for each in rounds) for name in homes}
        earlier = f"the release: {first['release'][place]:.1f} s" if release else ""
        figures.append(Figure(f"The first command, {clock} time", first["ours"][place], "s", None, earlier))
        if release:
            figures.append(
                ratio(f"A warm command against the release, {clock} time", warm["ours"], warm["release"], 1.5)
            )
        else:
            figures.append(Figure(f"A warm command, {clock} time", warm["ours"] * 1000, "ms", None))
    earlier = f"the release: {disk['release']:,.0f} MB" if release else ""
    return [*figures, Figure("Copies in the user's cache", disk["ours"], "MB", None, earlier)]


def _fill(root: Path) -> None:
    shutil.copytree(django(), root, dirs_exist_ok=True)
    (root / ".gitignore").write_text("/data/\nnode_modules/\n")
    (root / "data").mkdir()
    block = os.urandom(DATA_FILE_BYTES)
    for number in range(DATA_FILES):
        (root / f"data/{number}.bin").write_bytes(b"%d" % number + block)
    for package in range(PACKAGES):
        (folder := root / f"node_modules/package{package}").mkdir(parents=True)
        for number in range(PACKAGE_FILES):
            (folder / f"{number}.js").write_text(f"module.exports = {number};\n")


def _timed(server: Client) -> tuple[float, float]:
    """Wall and CPU seconds. The CPU time is the server's and that of all the processes it started."""
    process = psutil.Process(server.process.pid)
    cpu, started = sum(process.cpu_times()[:4]), time.perf_counter()
    server("command", "run", command=COMMAND)
    wall = time.perf_counter() - started
    while process.children():  # A child's time counts only once it has ended.
        time.sleep(0.005)
    return wall, sum(process.cpu_times()[:4]) - cpu
