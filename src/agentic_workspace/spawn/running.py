"""Runs a program for this server itself and waits for it. The model's commands are jobs: see `commands`."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.spawn.layout import Confinement
from agentic_workspace.spawn.watching import Tree, watch


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes
    """The first `max_bytes` of it."""
    stderr: bytes
    """The last `max_bytes` of it, where the failure is."""
    timed_out: bool = False
    cancelled: bool = False
    truncated: bool = False
    """There was more on stdout."""

    @property
    def stopped(self) -> bool:
        return self.timed_out or self.cancelled


def run(
    argv: Sequence[str],
    *,
    cwd: Path | str,
    env: Mapping[str, str],
    timeout: float,
    input: bytes | None = None,
    cancelled: threading.Event | None = None,
    confinement: Confinement | None = None,
    max_bytes: int = 20_000_000,
) -> Finished:
    """No terminal, and no stdin but `input`. Ends the whole tree. Raises OSError if the program cannot start."""
    out, err = bytearray(), bytearray()

    def keep_start(data: bytes) -> None:
        out.extend(data[: max_bytes + 1 - len(out)])

    def keep_end(data: bytes) -> None:
        err.extend(data)
        del err[: max(0, len(err) - max_bytes)]

    if confinement:
        argv, env = confinement.wrap(argv, cwd), {**env, **confinement.env}
    tree = Tree(argv, str(cwd), env, piped=input is not None, alone=False)
    stop = (cancelled or threading.Event()).is_set
    sent = None if input is None else [input]
    how = watch(tree, (keep_start, keep_end), input=sent, timeout=timeout, cancelled=stop, wrapped=bool(confinement))
    return Finished(
        tree.exit_code, bytes(out[:max_bytes]), bytes(err), how == "timed_out", how == "cancelled", len(out) > max_bytes
    )
