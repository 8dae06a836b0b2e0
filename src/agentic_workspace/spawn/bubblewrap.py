"""The sandbox on Linux."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.spawn.layout import Layout

NAME, PROGRAM = "bubblewrap", "bwrap"
CAN_REDIRECT = True
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Each is replaced by an empty folder: they hold the sockets of the desktop, of agents and of container engines.
EMPTIED = ("/tmp", "/var/tmp", "/run", "/var/run")
# What the system itself keeps there.
STILL_NEEDED = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/run/wrappers")
MAX_SOCKETS = 200


def cure() -> str:
    with suppress(OSError):
        if APPARMOR_SWITCH.read_bytes().strip() == b"1":
            profile = "bwrap-userns-restrict"
            return (
                "AppArmor stops bubblewrap on this system. Run: sudo apt install bubblewrap apparmor-profiles"
                f" && sudo cp /usr/share/apparmor/extra-profiles/{profile} /etc/apparmor.d/"
                f" && sudo apparmor_parser -r /etc/apparmor.d/{profile}"
            )
    return "Install the bubblewrap package, and allow it unprivileged user namespaces."


def temp_folder(own: Path) -> Path:
    return Path("/tmp")


def wrap(program: str, layout: Layout, argv: Sequence[str], cwd: Path | str) -> list[str]:
    emptied = sorted({Path(os.path.realpath(path)) for path in EMPTIED if os.path.isdir(path)} - layout.rules.keys())
    words = [program, "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    words += [] if layout.network else ["--unshare-net"]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    mounts: dict[Path, list[str]] = {path: ["--tmpfs"] for path in emptied}
    for name in filter(os.path.exists, STILL_NEEDED):
        place = Path(name if name.startswith("/run") else os.path.realpath(name))
        if any(place.is_relative_to(folder) for folder in emptied):
            mounts[place] = ["--ro-bind", name]
    mounts |= {path: ["--bind", str(path)] for path in layout.pinned()}
    sealed = []
    for path, access in layout.rules.items():
        if access == "hide" and os.path.isdir(path):
            mounts[path] = ["--tmpfs"]
            sealed += ["--remount-ro", str(path)]
        elif access == "hide":
            mounts[path] = ["--dev-bind", "/dev/null"]
        elif access == "write":
            mounts[path] = ["--bind", str(path)]
        elif (under := _mount_above(path, mounts, layout)) != "read":
            mounts[path] = ["--ro-bind" if under == "hide" else "--ro-bind-try", str(path)]
    for path in _sockets():
        if _mount_above(path, mounts, layout) == "read":
            mounts[path] = ["--dev-bind", "/dev/null"]
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        words += [*mounts[path], str(path)]
    sealed += ["--bind", *map(str, layout.redirect)] if layout.redirect else []
    # The sandbox's first process keeps these words, and is the one ancestor that the guard can see from inside.
    return [*words, *sealed, "--setenv", MARKER, "1", "--chdir", str(cwd), "--", *argv]


def _mount_above(path: Path, mounts: dict[Path, list[str]], layout: Layout) -> str:
    """What `path` would be without a mount of its own."""
    for folder in path.parents:
        if folder in layout.rules:
            return layout.rules[folder]
        if mounts.get(folder) == ["--tmpfs"]:
            return "hide"
    return "read"


def _sockets() -> list[Path]:
    """Listening sockets anywhere on the disk. A read-only mount does not stop a connection to one."""
    names: set[bytes] = set()
    with suppress(OSError), open("/proc/net/unix", "rb") as table:
        names = {row[7] for line in table if len(row := line.rstrip(b"\n").split(None, 7)) == 8}
    found = []
    for name in sorted(name for name in names if name.startswith(b"/") and not name.startswith(b"/dev/")):
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(name).st_mode):
                found.append(Path(os.path.realpath(os.fsdecode(name))))
    return found[:MAX_SOCKETS]
