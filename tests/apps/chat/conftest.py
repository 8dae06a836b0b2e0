import io
import json
import shlex
import sys
from typing import NamedTuple

import pytest

from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.apps.terminal.batch import Batch
from agentic_workspace.apps.terminal.repl import Repl
from agentic_workspace.base.settings import Source


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def result(self):
        return json.loads(self.out.splitlines()[-1])


@pytest.fixture
def source(project, model):
    return lambda mode="auto", **settings: Source(
        project.root, {"model_url": model.url, "permission_mode": mode} | settings
    )


@pytest.fixture
def chat(source, monkeypatch, capsys):
    """`chat` with piped lines, in this process. A function among the lines is called when its turn comes."""

    def run(*lines, resume=None, mcp=(), requirements=None, **settings):
        typed = ((line() or "" if callable(line) else line).encode() for line in lines)
        monkeypatch.setattr(sys, "stdin", type("Piped", (io.StringIO,), {"buffer": typed})())
        return Ran(Repl(source(**settings), requirements or Requirements()).run(resume, mcp), *capsys.readouterr())

    return run


@pytest.fixture
def run(source, capsys):
    """`run --output json`, in this process."""

    def run(task, *, resume=None, seconds=0, output="json", mcp=(), requirements=None, **settings):
        code = Batch(output).run(source(**settings), requirements or Requirements(), task, resume, mcp, seconds)
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def script(tmp_path):
    """Saves Python outside the workspace, and gives the command that runs it."""

    def save(name, code):
        (tmp_path / name).write_text(code)
        return shlex.join([sys.executable, str(tmp_path / name)])

    return save
