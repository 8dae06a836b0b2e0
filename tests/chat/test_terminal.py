"""`chat` on a real pseudo-terminal, and the pieces that draw it."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.chat.markdown import Blocks
from tests.chat.calls import PLAN, create
from tests.scripted import Silence
from tests.support import PROGRAM, eventually

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
# Makes the terminal the child's own, so that Ctrl-C is a real signal.
ADOPT = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, project, model, **env):
        import termios

        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        words = [*PROGRAM, "-C", str(project.root), "chat", f"--set=model_url={model.url}"]
        env = os.environ | {"TERM": "xterm-256color"} | env
        self.process = subprocess.Popen([sys.executable, "-c", ADOPT, *words], stdin=slave, env=env)
        os.close(slave)
        self.raw, self._seen = b"", 0
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.master, 65536):
                self.raw += data
                if b"\x1b[6n" in data:
                    self.type("\x1b[1;1R")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw.decode(errors="ignore"))

    def expect(self, *texts):
        for text in texts:
            assert eventually(lambda text=text: text in self.text()[self._seen :], 60), self.text()[-2000:]
            self._seen = self.text().index(text, self._seen) + len(text)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self.master)


@posix
def test_a_whole_session(project, model):
    project["src/unusual.py"] = "value = 41\n"
    model.replies = [PLAN, create("a.txt", "hello\n"), silence := Silence(), "Still here."]
    with Terminal(project, model) as terminal:
        terminal.expect("›", "plan mode · scripted")
        terminal.type("one\\\rtwo\x1b\r@unus")
        terminal.expect("src/unusual.py")
        terminal.type("\t\r\r")
        terminal.expect("waits for you", "›")
        assert "one\ntwo\n@src/unusual.py" in model.said() and "value = 41" in model.said()

        terminal.type("/acc")
        terminal.expect("accept a plan")
        terminal.type("\t\r")
        terminal.expect("+hello")
        assert silence.reached.wait(60) and b"\x1b[32m  +hello" in terminal.raw
        terminal.type("\x03")
        terminal.expect("What was done is kept", "›", "tok/s")
        assert silence.hung_up.wait(60) and "a.txt" in project

        terminal.type("\x1b[A")
        terminal.expect("/accept")
        terminal.type("\x15Hello\r")
        terminal.expect("Still here.", "›")
        terminal.type("\x04")
        terminal.expect("--resume chat_")
        assert terminal.process.wait(60) == 0


@posix
def test_no_color(project, model):
    model.replies = [["```python\nx = 1\n```", PLAN]]
    with Terminal(project, model, NO_COLOR="1") as terminal:
        terminal.expect("›")
        terminal.type("Hello\r")
        terminal.expect("waits for you", "›")
    codes = {code for found in re.findall(rb"\x1b\[([\d;]*)m", terminal.raw) for code in found.split(b";") if code}
    assert all(int(code) < 30 for code in codes)


@given(st.integers(1, 40))
def test_blocks_are_the_same_however_the_text_arrives(size):
    blocks = ["# Title", "1. a\n\n   more", "````md\n```\n\nx\n```\n````", "```inline``` words", "End"]
    text, stream = "\n\n".join(blocks), Blocks()
    finished = [block for start in range(0, len(text), size) for block in stream.feed(text[start : start + size])]
    assert [*finished, stream.rest()] == blocks


@posix
def test_one_key_allows_a_refused_call_once(project, model):
    project["a.txt"], delete = "mine\n", ("edit", {"action": "delete", "path": "a.txt"})
    model.replies = [delete, "I may not.", delete, "It is gone."]
    with Terminal(project, model, AGENTIC_PERMISSION_MODE="auto") as terminal:
        terminal.expect("›")
        terminal.type("Delete a.txt\r")
        terminal.expect("DESTRUCTIVE: ", "Allow it once?")
        terminal.type("y\r")
        terminal.expect("It is gone.")
    assert "a.txt" not in project
