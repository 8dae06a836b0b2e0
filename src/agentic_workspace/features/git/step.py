"""The process in which a job changes the repository, whether git was typed or `workspace_vcs` was called.

A job's supervisor starts this module with an order as JSON and, for typed git, the words to run.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.features.git import effects, typed

REFUSED = 128
"""As git ends when it gives up."""


def main(order: dict[str, Any], argv: list[str]) -> int:
    sent = order["settings"].items()
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in sent}
    settings, root = Settings(**fields), Path(order["root"])
    if "calls" in order:
        return typed.run(root, settings, order, argv)
    return effects.carry_out(root, settings, order["job"], sys.stdin.read())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(REFUSED))  # So that a time-out still clears up.
    try:
        sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
    except (Refusal, OSError) as error:
        sys.stderr.buffer.write(f"{io_refusal(error).message}\n".encode(errors="replace"))
        sys.exit(REFUSED)
