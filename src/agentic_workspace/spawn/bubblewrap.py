"""The sandbox on Linux."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.spawn.layout import Access, Layout

NAME, PROGRAM = "bubblewrap", "bwrap"
CAN_REDIRECT = True
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Each is replaced by another folder: they hold the sockets of the desktop, of agents and of container engines.
EMPTIED = ("/tmp", "/var/tmp", "/run", "/var/run")
# What the system itself keeps there.
STILL_NEEDED = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/run/wrappers")
MAX_SOCKETS = 200
_EMPTY = ["--tmpfs"]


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
    """What TMPDIR is for a command whose temporary files belong in `own`."""
    return Path("/tmp")


def wrap(program: str, layout: Layout, argv: Sequence[str], cwd: Path | str) -> list[str]:
    words = [program, "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    words += [] if layout.network else ["--unshare-net"]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    mounts = _mounts(layout)
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        words += [*mounts[path], str(path)]
    # A file that was moved into an empty folder in memory would be gone when the command ends.
    sealed = [path for path in mounts if mounts[path] == _EMPTY]
    sealed += [path for path, own in layout.temporary.items() if layout.access(own) != "write"]
    for path in sealed:
        words += ["--remount-ro", str(path)]
    if layout.redirect:
        words += ["--bind", *map(str, layout.redirect)]
    # The sandbox's first process keeps these words, and is the one ancestor that the guard can see from inside.
    return [*words, "--setenv", MARKER, "1", "--chdir", str(cwd), "--", *argv]


def _mounts(layout: Layout) -> dict[Path, list[str]]:
    """For each mount point, the words that go before it."""
    emptied = {Path(os.path.realpath(path)) for path in EMPTIED if os.path.isdir(path)} - layout.rules.keys()
    mounts = dict.fromkeys(emptied, _EMPTY)
    mounts |= {path: ["--bind", str(own)] for path, own in layout.temporary.items()}
    for name in filter(os.path.exists, STILL_NEEDED):
        place = Path(name if name.startswith("/run") else os.path.realpath(name))
        if any(place.is_relative_to(folder) for folder in emptied):
            mounts[place] = ["--ro-bind", name]
    mounts |= {path: ["--bind", str(path)] for path in layout.pinned()}
    for path, access in layout.rules.items():
        above = _access_above(path, emptied, layout)
        if access == "write":
            mounts[path] = ["--bind", str(path)]
        elif access == "read":
            if above != "read":
                mounts[path] = ["--ro-bind-try", str(path)]
        elif above == "hide":
            continue
        elif os.path.isdir(path):
            mounts[path] = _EMPTY
        else:
            # An ordinary bind mount forbids devices, so opening the file fails.
            mounts[path] = ["--dev-bind" if access == "hide" else "--ro-bind", "/dev/null"]
    for link, target in layout.links.items():
        is_inside_a_link = any(folder in layout.links for folder in link.parents)
        if _access_above(link, emptied, layout) == "hide" and not is_inside_a_link:
            mounts[link] = ["--symlink", str(target)]
    for path in _sockets():
        if _access_above(path, emptied, layout) == "read":
            mounts[path] = ["--dev-bind", "/dev/null"]
    return dict.fromkeys(_footings(mounts, layout), _EMPTY) | mounts


def _access_above(path: Path, emptied: set[Path], layout: Layout) -> Access:
    """What `path` would be without a mount of its own."""
    for folder in path.parents:
        if folder in layout.rules:
            return layout.rules[folder]
        if folder in emptied:
            return "hide"
    return "read"


def _footings(mounts: Iterable[Path], layout: Layout) -> set[Path]:
    """The top folders in `/tmp` that lead to a mount, such as a workspace that is itself in `/tmp`.

    Each gets an empty folder of its own, because commands control `/tmp` and could put a link on the way.
    """
    found = set()
    for folder, own in layout.temporary.items():
        for name in {path.relative_to(folder).parts[0] for path in mounts if folder in path.parents}:
            if os.path.islink(own / name):
                os.unlink(own / name)
            found.add(folder / name)
    return found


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
