"""The pipes to the plugin: one JSON object a line. The end of its input means Stop."""

import json
import queue
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.errors import Refusal
from agentic_workspace.store import records

MAX_LINE_BYTES = 64_000_000


@dataclass(frozen=True)
class Said:
    role: str
    text: str
    has_files: bool = False


@dataclass(frozen=True)
class Opening:
    """The plugin's first line."""

    messages: tuple[Said, ...]
    model_url: str
    chat: str = ""
    """Whatever tells this LM Studio chat from the others."""
    folder: str = ""
    mode: str = ""
    destructive: str = ""
    """As `allow_destructive` takes it. With `folder` and `mode`, it is the chat's settings panel."""
    settings: dict[str, str] = field(default_factory=dict)
    """The rest of the panel, by each setting's name."""


class Line:
    def __init__(self) -> None:
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._writing = threading.Lock()
        # Not `sys.stdin`, whose lock a thread that still reads would hold at exit.
        self._input = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115

    def opening(self) -> Opening:
        if len(data := self._input.readline(MAX_LINE_BYTES + 1)) > MAX_LINE_BYTES:
            raise Refusal("TOO_LARGE", f"A chat may have {MAX_LINE_BYTES:,} bytes at most. Start a new one.")
        try:
            return records.loads(Opening, data)
        except ValueError:
            raise Refusal("INVALID_INPUT", "The first line is not what the LM Studio plugin sends.") from None

    def listen(self, cancelled: threading.Event) -> None:
        def read() -> None:
            while data := self._input.readline(MAX_LINE_BYTES):
                self._answers.put(data)
            cancelled.set()
            self._answers.put(b"{}")

        threading.Thread(target=read, name="plugin input", daemon=True).start()

    def send(self, type: str, **fields: Any) -> None:
        # If the plugin has gone, its input has ended too, and that stops the work safely.
        with self._writing, suppress(OSError):
            print(json.dumps({"type": type, **fields}), flush=True)

    def ask(self, **fields: Any) -> dict[str, Any]:
        """The SDK's result of its permission prompt. Empty after a Stop."""
        self.send("ask", **fields)
        answer: dict[str, Any] = json.loads(data := self._answers.get())
        if not answer:
            self._answers.put(data)  # For any later question.
        return answer
