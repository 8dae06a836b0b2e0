"""The keys that are pressed while the prompt is away: text typed ahead, Esc, and one-key answers."""

import _thread
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import Input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

POLL_SECONDS = 0.03
QUIET_SECONDS = 0.4
"""A question takes a key only after this long without one, so that nobody answers it in mid-word."""
NO_ANSWER = ""


class Keyboard:
    def __init__(self, source: Input, stop: Callable[[], None], next_mode: Callable[[], None]) -> None:
        self._source, self._stop, self._next_mode = source, stop, next_mode
        self.typed = ""
        self.queued: deque[str] = deque()
        """Lines that were entered, and have not been acted on."""
        self._wanted, self._answer = "", NO_ANSWER
        self._last_key = 0.0
        self._escapes = 0
        self._lock = threading.RLock()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may start us with it ignored.

    @contextmanager
    def listening(self) -> Iterator[None]:
        ended = threading.Event()

        def listen() -> None:
            while not ended.wait(POLL_SECONDS):
                self._poll()

        with self._source.raw_mode():
            self._take(get_typeahead(self._source))
            (thread := threading.Thread(target=listen, name="keyboard", daemon=True)).start()
            try:
                yield
            finally:
                ended.set()
                thread.join()

    def messages(self) -> list[str]:
        """Takes what is queued for the model. A command, and all after it, waits for the turn's end."""
        taken = []
        with self._lock:
            while self.queued and not self.queued[0].startswith(("/", "!")):
                taken.append(self.queued.popleft())
        return taken

    def forget_commands(self) -> list[str]:
        """Before a request is shown: an /accept that was typed ahead must not meet it."""
        with self._lock:
            self._poll()
            dropped = [line for line in (*self.queued, self.typed) if line.lstrip().startswith("/")]
            self.queued = deque(line for line in self.queued if line not in dropped)
            self.typed = "" if self.typed in dropped else self.typed
        return dropped

    def take_back(self) -> str:
        """All that was typed and not acted on."""
        with self._lock:
            text, self.typed = "\n".join(filter(None, [*self.queued, self.typed])), ""
            self.queued.clear()
        return text

    def key(self, wanted: str, show: Callable[[], None], is_over: Callable[[], bool]) -> str:
        """One of the `wanted` keys, pressed after `show`. `NO_ANSWER` for Esc, or if the user is typing something."""
        self._last_key, escapes, queued = time.monotonic(), self._escapes, len(self.queued)

        def is_left() -> bool:
            return bool(self.typed) or len(self.queued) > queued or self._escapes > escapes or is_over()

        while time.monotonic() - self._last_key < QUIET_SECONDS and not is_left():
            time.sleep(POLL_SECONDS)
        with self._lock:
            self._poll()
            if is_left():
                return NO_ANSWER
            show()
            self._wanted, self._answer = wanted, NO_ANSWER
        try:
            while self._wanted and not is_left():
                time.sleep(POLL_SECONDS)
            return self._answer
        finally:
            self._wanted = ""

    def line(self, cancelled: threading.Event) -> str | None:
        """The next line that is entered, which may be empty. None for Esc."""
        escapes, queued = self._escapes, len(self.queued)
        self._wanted = Keys.Enter
        try:
            while self._wanted and self._escapes == escapes and not cancelled.is_set():
                time.sleep(POLL_SECONDS)
            with self._lock:
                return None if self._wanted else self.queued.pop() if len(self.queued) > queued else ""
        finally:
            self._wanted = ""

    def _poll(self) -> None:
        with self._lock:
            # A lone Esc looks like the start of an arrow key, until nothing follows it.
            self._take(self._source.read_keys() or self._source.flush_keys())

    def _take(self, presses: list[KeyPress]) -> None:
        for place, press in enumerate(presses):
            if press.key == Keys.CPRResponse:
                continue
            self._last_key = time.monotonic()
            if press.key == Keys.Escape and presses[place + 1 :]:
                continue  # Alt, for the key that follows.
            self._press(press, with_alt=bool(place) and presses[place - 1].key == Keys.Escape)

    def _press(self, press: KeyPress, with_alt: bool) -> None:
        key = press.key
        if key == Keys.ControlC:
            _thread.interrupt_main()
        elif key == Keys.Escape:
            self._escapes += 1
            self._stop()
        elif key == Keys.BackTab:
            self._next_mode()
        elif key in (Keys.Enter, Keys.ControlJ):
            self._enter(with_alt)
        elif key == Keys.Backspace:
            self.typed = self.typed[:-1]
        elif key == Keys.ControlU:
            self.typed = ""
        elif key == Keys.ControlW:
            self.typed = self.typed[: self.typed.rstrip().rfind(" ") + 1]
        elif key == Keys.BracketedPaste:
            self.typed += press.data.replace("\r\n", "\n").replace("\r", "\n")
        elif len(key) == 1 and not with_alt:
            if self._wanted != Keys.Enter and key.lower() in self._wanted and not self.typed:
                self._answer, self._wanted = key.lower(), ""
            else:
                self.typed += key

    def _enter(self, with_alt: bool) -> None:
        if with_alt or self.typed.endswith("\\"):
            self.typed = self.typed.removesuffix("\\") + "\n"
            return
        if line := self.typed.strip():
            self.queued.append(line)
        self.typed = ""
        if self._wanted == Keys.Enter:
            self._wanted = ""
