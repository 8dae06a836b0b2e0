"""The process that watches one job, so that its logs, time limit and exit code outlive the server.

It starts for every command, so it imports only the standard library, and little of that.

1. The server sends the order on stdin. From the workspace it takes only a `cancel` file's presence, and a job's input.
2. It runs the steps, writes `exit.json` and sends a line on stdout.
3. The server answers with a line once it has recorded the outcome. If stdin ends instead, the server is gone, and
   the supervisor runs the order's `afterwards` command to do that.
"""

import marshal
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from agentic_workspace.base.system import sharing
from agentic_workspace.spawn.logs import Writer
from agentic_workspace.spawn.masking import Masker
from agentic_workspace.spawn.watching import POLL_SECONDS, Tree, watch

CANCEL, EXIT, INPUT = "cancel", "exit.json", "stdin.log"
END_OF_INPUT = b"\x04"
STREAMS = ("stdout", "stderr")
BOTH, BOTH_BYTES = "output", 400_000
"""The log of both streams as they came, for a person."""
AFTERWARDS_SECONDS = 600
CANNOT_START = 127
LAST_EXIT = "_LAST_EXIT_CODE"
"""The variable in which a step gets the exit code of the one before it."""


class Step:
    """One process. These are plain classes, since `dataclasses` and `typing` are slow to import."""

    def __init__(
        self,
        *,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        wrapped: bool,
        after: str,
        moves: tuple[str, str] | None,
    ) -> None:
        """`after` is the operator that joins it to the step before. It fills one folder, which then `moves`."""
        self.argv, self.cwd, self.env, self.wrapped, self.after, self.moves = argv, cwd, env, wrapped, after, moves


class Order:
    def __init__(
        self,
        *,
        root: str,
        folder: str,
        commands: list[list[Step]],
        input: bytes | None,
        takes_input: bool,
        seconds: int | None,
        cap: int,
        masks: dict[bytes, bytes],
        afterwards: list[str],
    ) -> None:
        """`folder` is the job's own, relative to `root`."""
        self.root, self.folder, self.commands, self.input, self.takes_input = root, folder, commands, input, takes_input
        self.seconds, self.cap, self.masks, self.afterwards = seconds, cap, masks, afterwards

    def dumps(self) -> bytes:
        return marshal.dumps(vars(self) | {"commands": [list(map(vars, steps)) for steps in self.commands]})


def command(*marks: str) -> list[str]:
    """The words that start a supervisor. `marks` stay in its arguments, to know it by."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    code = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; main()"
    return [sys.executable, "-I", "-S", "-c", code, packages, *marks]


def main() -> None:
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        fields = marshal.load(sys.stdin.buffer)
    except EOFError:
        return  # The server died before it gave the order.
    order = Order(**fields | {"commands": [[Step(**step) for step in steps] for steps in fields["commands"]]})
    os.chdir(order.root)  # This follows the workspace if it is renamed.
    ending = _run(order, lambda: stopped.is_set() or os.path.lexists(os.path.join(order.folder, CANCEL)))
    with suppress(OSError):
        os.makedirs(order.folder, exist_ok=True)  # `git clean -x` removes it.
        with open(draft := os.path.join(order.folder, EXIT + ".tmp"), "x", encoding="ascii") as file:
            file.write(ending)
        sharing.replace(draft, os.path.join(order.folder, EXIT))
    os.chdir(os.sep)  # Windows cannot delete a folder that a process is in.
    with suppress(OSError):
        os.write(1, b"\n")
    if not sys.stdin.buffer.readline():
        quiet = subprocess.DEVNULL
        subprocess.run(order.afterwards, stdin=quiet, stdout=quiet, stderr=quiet, timeout=AFTERWARDS_SECONDS)


def _run(order: Order, cancelled: Callable[[], bool]) -> str:
    """Returns `commands.jobs.Ending` as JSON."""
    both = Writer(order.folder, BOTH, min(BOTH_BYTES, order.cap))
    out, err = (Writer(order.folder, stream, order.cap, both) for stream in STREAMS)
    started, outcome, ended = time.monotonic(), "cancelled" if cancelled() else "exited", []
    deadline = None if order.seconds is None else started + order.seconds
    sent, used = os.path.join(order.folder, INPUT), 0
    for steps in order.commands:
        if outcome != "exited":
            break
        code = 0
        for step in steps:
            if outcome == "exited" and step.after != ("&&" if code else "||"):
                arriving = _following(sent, used) if order.takes_input else None
                if code:
                    step.env[LAST_EXIT] = str(code)
                outcome, code = _take(step, order, arriving, (out, err), deadline, cancelled)
                if order.takes_input:  # An answer to one program's question must not answer the next one's.
                    used = len(_read_from(sent, 0).partition(END_OF_INPUT)[0])
        ended.append(f'{{"exit_code":{code},"ends":[{out.size},{err.size}]}}')
    torn = "true" if out.error or err.error else "false"
    seconds = time.monotonic() - started
    return f'{{"outcome":"{outcome}","seconds":{seconds:.3f},"steps":[{",".join(ended)}],"log_failed":{torn}}}\n'


def _take(
    step: Step,
    order: Order,
    arriving: Iterator[bytes] | None,
    logs: tuple[Writer, Writer],
    deadline: float | None,
    cancelled: Callable[[], bool],
) -> tuple[str, int]:
    """How it ended, and its exit code."""
    out, err = (Masker(order.masks, log.write) for log in logs)
    input = arriving if order.input is None else [order.input]
    try:
        tree = Tree(step.argv, step.cwd, step.env, piped=input is not None, alone=True)
    except OSError as error:
        logs[1].write(f"The program could not be started: {error}\n".encode(errors="replace"))
        return "exited", CANNOT_START
    left = None if deadline is None else deadline - time.monotonic()
    outcome = watch(tree, (out.write, err.write), input=input, timeout=left, cancelled=cancelled, wrapped=step.wrapped)
    out.flush()
    err.flush()
    if step.moves and (left_behind := _move_in(*step.moves)):
        logs[1].write(f"Left in {step.moves[0]}: {', '.join(left_behind)}\n".encode(errors="replace"))
    return outcome, tree.exit_code


def _read_from(path: str, offset: int) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(offset)
        return file.read()
    return b""


def _following(path: str, offset: int) -> Iterator[bytes]:
    """What is added to the file, until the mark that ends the input."""
    while True:
        data = _read_from(path, offset)
        offset += len(data)
        text, is_over, _ = data.partition(END_OF_INPUT)
        yield text
        if is_over:
            return
        time.sleep(POLL_SECONDS)


def _move_in(source: str, target: str) -> list[str]:
    """Overwrites nothing, and returns the names that stay behind."""
    for name in os.listdir(source) if os.path.isdir(source) else ():
        if not os.path.lexists(os.path.join(target, name)):
            with suppress(OSError):
                os.rename(os.path.join(source, name), os.path.join(target, name))
    return os.listdir(source) if os.path.isdir(source) else []
