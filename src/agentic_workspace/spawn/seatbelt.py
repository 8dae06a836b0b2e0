"""The sandbox on macOS. In a profile the last matching rule wins. Paths go in as parameters, so none is parsed."""

import hashlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from agentic_workspace.spawn.layout import Layout

NAME, PROGRAM = "Seatbelt", "/usr/bin/sandbox-exec"
CAN_REDIRECT = False
_CS_DARWIN_USER_TEMP_DIR = 65537
_BASE = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny file-mount file-unmount)
(deny user-preference-write)
(deny mach-lookup (global-name "com.apple.pasteboard.1"))
(deny network*)"""
# mktemp, here-documents and Apple's tools ignore TMPDIR. Sockets there stay closed, since agents listen on them.
# xcrun_db says which program /usr/bin/git starts, and that one also runs unconfined.
_TEMPORARY = """(allow file-write* (subpath "/private/tmp") (subpath "/private/var/tmp") (subpath (param "TEMP")))
(deny file-write* (literal (param "XCRUN")))
(deny file-write-unlink (literal (param "TEMP")) (literal (param "OURS")))
(allow network* (subpath (param "OURS")))"""
# The system's bash writes each here-document to a file of this name.
_NO_SHARED_TEMPORARY = """(deny file-write* (subpath "/private/tmp") (subpath "/private/var/tmp"))
(allow file-write* (regex #"^/private/(var/)?tmp/sh-thd[^/]*$"))"""
_NETWORK = """(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"""
_RULES = {
    "write": "(allow file-read* file-read-data file-write* network* (subpath {0}))",
    "read": "(allow file-read* file-read-data (subpath {0}))\n(deny file-write* (subpath {0}))",
    # Resolving a path to the package cache needs the metadata of the hidden folders above it.
    "hide": "(deny file-read-data file-write* network* (subpath {0}))",
    "refuse": "(deny file-read-data file-write* network* (subpath {0}))",
    "passage": "(allow file-read-data (literal {0}))",
    "pin": "(deny file-write-unlink (literal {0}))",
}


def cure() -> str:
    return "Start the server outside any other sandbox: Seatbelt does not nest."


def temp_folder(own: Path) -> Path:
    """Short, since programs put sockets in it and a socket's path may have 103 bytes."""
    folder = _users_temp() / "aw" / hashlib.sha256(os.fsencode(own)).hexdigest()[:6]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def wrap(program: str, layout: Layout, argv: Sequence[str], cwd: Path | str) -> list[str]:
    rules: list[tuple[Path, str]] = [*layout.ordered()]
    rules += [(path, "passage") for path in layout.passages()]
    rules += [(path, "pin") for path in layout.pinned()]
    lines = [_RULES[access].format(f'(param "P{number}")') for number, (_, access) in enumerate(rules)]
    if any(layout.access(own) != "write" for own in layout.temporary.values()):
        lines.insert(0, _NO_SHARED_TEMPORARY)
    profile = "\n".join([_BASE, _TEMPORARY, *([_NETWORK] if layout.network else []), *lines])
    temp = _users_temp()
    paths = {"TEMP": temp, "OURS": temp / "aw", "XCRUN": temp / "xcrun_db"}
    paths |= {f"P{number}": path for number, (path, _) in enumerate(rules)}
    return [program, "-p", profile, *(f"-D{name}={path}" for name, path in paths.items()), "--", *argv]


def _users_temp() -> Path:
    """The one that the system gives, whatever TMPDIR says."""
    if sys.platform == "darwin":
        return Path(os.path.realpath(os.confstr(_CS_DARWIN_USER_TEMP_DIR) or "/tmp"))
    else:
        return Path("/tmp")
