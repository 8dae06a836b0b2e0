"""The sandbox on macOS. In a profile the last matching rule wins. Paths go in as parameters, so none is parsed."""

from collections.abc import Sequence
from pathlib import Path

from agentic_workspace.spawn.layout import Layout

NAME, PROGRAM = "Seatbelt", "/usr/bin/sandbox-exec"
CAN_REDIRECT = False
CURE = "Start the server outside any other sandbox: Seatbelt does not nest."
_BASE = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny mach-lookup (global-name "com.apple.pasteboard.1"))
(deny network*)"""
_NETWORK = """(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"""
_RULES = {
    "write": "(allow file-read* file-read-data file-write* network* (subpath {0}))",
    "read": "(allow file-read* file-read-data (subpath {0}))\n(deny file-write* (subpath {0}))",
    # Resolving a path to the package cache needs the metadata of the hidden folders above it.
    "hide": "(deny file-read-data file-write* network* (subpath {0}))",
    "pin": "(deny file-write-unlink (literal {0}))",
}


def temp_folder(own: Path) -> Path:
    (own / "tmp").mkdir(exist_ok=True)
    return own / "tmp"


def wrap(program: str, layout: Layout, argv: Sequence[str], cwd: Path | str) -> list[str]:
    rules = [*layout.ordered(), *((path, "pin") for path in layout.pinned())]
    lines = [_RULES[access].format(f'(param "P{number}")') for number, (_, access) in enumerate(rules)]
    profile = "\n".join([_BASE, *([_NETWORK] if layout.network else []), *lines])
    return [program, "-p", profile, *(f"-DP{number}={path}" for number, (path, _) in enumerate(rules)), "--", *argv]
