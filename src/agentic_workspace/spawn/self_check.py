"""Tries the sandbox with what ordinary tools need of it, and with one thing that it must stop."""

import os
import sys
from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.spawn import running, sandbox

SECONDS = 20
# multiprocessing's listener has a name of this length.
_SOCKET = """import os, socket, tempfile
with tempfile.TemporaryDirectory(prefix="pymp-") as folder:
    server, path = socket.socket(socket.AF_UNIX), os.path.join(folder, "listener-12345678")
    server.bind(path)
    server.listen()
    socket.socket(socket.AF_UNIX).connect(path)
"""
NEEDS = {
    "a temporary file": ["/bin/sh", "-c", 'file=$(mktemp) && echo text >"$file" && rm "$file"'],
    "a here-document": ["/bin/sh", "-c", "cat <<END\n" + "longer than a pipe holds\n" * 3000 + "END"],
    "a pty": [sys.executable, "-I", "-c", "import os; os.write(os.openpty()[1], b'text')"],
    "a socket": [sys.executable, "-I", "-c", _SOCKET],
}


def faults(settings: Settings) -> list[str]:
    """It works in a folder of its own, so the user's project is not touched."""
    (folder := home.cache_dir() / "self-check").mkdir(mode=0o700, parents=True, exist_ok=True)
    root, forbidden = Path(os.path.realpath(folder)), home.state_dir() / "self-check"
    confinement = sandbox.confinement(root, settings, readable=[Path(sys.prefix), Path(sys.base_prefix)])

    def attempt(argv: list[str]) -> running.Finished:
        return running.run(argv, cwd=root, env={"PATH": os.defpath}, timeout=SECONDS, confinement=confinement)

    found = []
    for need, argv in NEEDS.items():
        if (done := attempt(argv)).exit_code:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            found.append(f"{need} fails ({clip(last_line, 120) or f'exit {done.exit_code}'})")
    attempt(["/bin/sh", "-c", ': >"$0"', str(forbidden)])
    if forbidden.exists():
        forbidden.unlink()
        found.append("a write outside the workspace was not stopped")
    return found
