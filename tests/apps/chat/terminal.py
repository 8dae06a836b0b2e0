"""`chat` on a real pseudo-terminal, with an emulator that shows what its user would see."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress

import pyte

from tests.support import PROGRAM, eventually

# Makes the terminal the child's own, so that Ctrl-C and a resize are real signals.
ADOPT = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"
ROWS = 30


class Terminal:
    def __init__(self, project, model, *words, columns=80, **env):
        self.master, slave = os.openpty()
        self.screen, self._drawing = pyte.HistoryScreen(columns, ROWS, 1000), threading.Lock()
        self.screen.write_process_input = self.type
        self.resize(columns)
        env = os.environ | {"TERM": "xterm-256color", "AGENTIC_MODEL_URL": model.url} | env
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        argv = [sys.executable, "-c", ADOPT, *PROGRAM, *words]
        self.process = subprocess.Popen(argv, stdin=slave, cwd=project.root, env=env)
        os.close(slave)
        self.raw, self._seen = b"", 0
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        stream = pyte.ByteStream(self.screen)
        with suppress(OSError):
            while data := os.read(self.master, 65536):
                with self._drawing:
                    stream.feed(data)
                    self.raw += data

    def resize(self, columns):
        import termios

        with self._drawing:
            self.screen.resize(ROWS, columns)
        termios.tcsetwinsize(self.master, (ROWS, columns))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def text(self):
        """All that was ever drawn."""
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw.decode(errors="ignore"))

    def shown(self):
        """What is on the screen now, and what has scrolled off it."""
        with self._drawing:
            rows = [*self.screen.history.top, *(self.screen.buffer[row] for row in range(ROWS))]
            return "\n".join("".join(row[at].data for at in range(self.screen.columns)).rstrip() for row in rows)

    def expect(self, *texts):
        for text in texts:
            assert eventually(lambda text=text: text in self.text()[self._seen :], 60), self.shown()
            self._seen = self.text().index(text, self._seen) + len(text)

    def at_the_prompt(self):
        """On a full screen the status bar is on the last row during a turn too, but then the cursor is hidden."""

        def is_there():
            return " mode · " in self.shown().rpartition("\n")[2] and not self.screen.cursor.hidden

        assert eventually(is_there, 60), self.shown()

    def send(self, line):
        self.at_the_prompt()
        self.type(f"{line}\r")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self.master)
