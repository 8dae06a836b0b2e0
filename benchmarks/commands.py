"""What a command costs over a bare spawn, sandbox and recording included, and what a flood of output costs."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil

from benchmarks.common import Figure, django, interleave, scratch, serve

LINE = "echo a | cat && true"
FLOOD = "import sys\nblock = (b'x' * 99 + b'\\n') * 10_000\nfor _ in range(1000): sys.stdout.buffer.write(block)\n"


def measure() -> list[Figure]:
    with scratch() as root:
        (root / "flood.py").write_text(FLOOD)
        small = _overhead(root, "command", "git --version", ["git", "--version"])
        line = _overhead(root, "shell line", LINE, ["bash", "-c", LINE])
        flood = _flood(root)
    with scratch() as root:
        shutil.copytree(django(), root, dirs_exist_ok=True)
        return [small, line, _on_django(root), flood]


def _bare(*argv: str, cwd: Path) -> None:
    subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def _overhead(root: Path, what: str, command: str, argv: list[str]) -> Figure:
    with serve(root, sandbox="auto" if sys.platform == "win32" else "require") as call:
        ours, bare = interleave(30, lambda: call("command", "run", command=command), lambda: _bare(*argv, cwd=root))
    detail = f"{ours * 1000:.1f} ms against {bare * 1000:.1f} ms"
    return Figure(f"A trivial {what}, over a bare spawn", (ours - bare) * 1000, "ms", 100, detail)


def _on_django(root: Path) -> Figure:
    """Against the same command in an empty folder, so that only the tree's size is counted."""
    (empty := root.with_name("empty")).mkdir()
    with serve(root, reply_seconds=300) as large, serve(empty) as small:
        ours, base, search = interleave(
            15,
            lambda: large("command", "run", command="git --version"),
            lambda: small("command", "run", command="git --version"),
            lambda: _bare("rg", "-n", "-F", "get_queryset", ".", cwd=root),
        )
    detail = f"{ours * 1000:.1f} ms against {base * 1000:.1f} ms in an empty folder; rg takes {search * 1000:.1f} ms"
    return Figure("The same on Django, warm: further cost", (ours - base) / search, "rg searches", 2, detail)


def _flood(root: Path) -> Figure:
    """The server's peak growth, and the supervisor's over that of one whose command prints nothing."""
    (root / "quiet.py").write_text("import time\ntime.sleep(0.5)\n")
    with serve(root, reply_seconds=170) as call:
        server = psutil.Process(call.process.pid)

        def peak(script: str) -> int:
            running = threading.Thread(target=call, args=("command", "run"), kwargs={"command": f"python {script}"})
            running.start()
            most = 0
            while running.is_alive():
                most = max(most, server.memory_info().rss + max(map(_resident, server.children()), default=0))
                running.join(0.005)
            return most

        quiet, flooded = peak("quiet.py"), peak("flood.py")
        if "exit 0: python flood.py" not in call("command", "list"):
            raise RuntimeError("the flood did not finish")
    detail = f"{flooded / 1e6:.1f} MB against {quiet / 1e6:.1f} MB"
    return Figure("Memory growth while a command prints 1 GB", (flooded - quiet) / 1e6, "MB", 20, detail)


def _resident(process: psutil.Process) -> int:
    try:
        # Until it starts its own program, a child shows all of the server's memory as its own.
        return 0 if "serve" in process.cmdline() else process.memory_info().rss
    except psutil.Error:
        return 0
