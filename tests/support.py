"""A scratch workspace, and callers that check the contract on every answer that they get."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from agentic_workspace import tools
from agentic_workspace.actions.results import PROTOCOL
from agentic_workspace.base.settings import Source
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.repair import Repair
from agentic_workspace.store import Store
from tests.systems import WINDOWS, windows_lacks

PROGRAM = [sys.executable, "-m", "agentic_workspace"]


def needs(*programs):
    """Skips a test on a machine without these programs. `.ci/run` installs them all, so there it fails instead."""
    if "bwrap" in programs and WINDOWS:
        return windows_lacks("sandbox")
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("TESTS_NEED_ALL"), reason=f"needs {missing}")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def suggested_calls(text):
    """Each (tool, arguments) that `errors.hint` put in the text."""
    starts = re.finditer(r'workspace_(\w+) (?=\{"action":)', text)
    return [(start[1], json.JSONDecoder().raw_decode(text, start.end())[0]) for start in starts]


def is_form(arguments):
    return '"<the ' in json.dumps(arguments)


class Answer:
    def __init__(self, text, envelope, images=()):
        self.text, self.envelope, self.images = text, envelope, images
        self.data = envelope.get("data", {})
        self.code = envelope.get("error", {}).get("code")
        assert self.code != "INTERNAL", text
        if not text.startswith("{"):
            self._check_suggestions()

    def _check_suggestions(self):
        known = {tool.name: tool for tool in tools.load()}
        for name, arguments in self.calls:
            if name in known and arguments["action"] in known[name].actions and not is_form(arguments):
                repair = Repair(known[name], [])
                repair.read(arguments)
                assert not repair.log, f"a suggested call needs repair: {self.text}"

    @property
    def calls(self):
        return suggested_calls(self.text)

    def ok(self):
        assert self.envelope["ok"], self.text
        return self

    def refused(self, code):
        assert self.code == code and self.text.startswith(f"{code}: "), self.text
        return self

    def id(self, prefix):
        found = re.search(rf"\b{prefix}_[a-z0-9]{{5}}\b", self.text)
        assert found, self.text
        return found[0]


class Caller:
    """`call("edit", "create", path=...)`, or `call.send("edit", {...})` for arguments as they are."""

    def __init__(self, session):
        self.session = session

    def send(self, tool, arguments):
        return Answer(*self.session.call(tool, arguments))

    def __call__(self, tool, action, /, **fields):
        return self.send(tool, {"action": action, **fields})


class StdioCaller(Caller):
    """The same, through the SDK's client and a real server process."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def send(self, tool, arguments):
        result = self.portal.call(self.client.call_tool, f"workspace_{tool.removeprefix('workspace_')}", arguments)
        assert not result.structured_content and result.is_error is not result.meta[PROTOCOL]["ok"]
        return Answer(result.content[0].text, result.meta[PROTOCOL], result.content[1:])


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self._stack = ExitStack()

    def __setitem__(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def __getitem__(self, name):
        return (self.root / name).read_bytes()

    def __contains__(self, name):
        return os.path.lexists(self.root / name)

    @property
    def store(self):
        return Store(self.root)

    def files(self):
        """The user's files, with their bytes."""
        names = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {name.as_posix(): self[name] for name in names if name.parts[0] not in (".agentic", ".git")}

    def session(self, mode="auto", **settings):
        """Calls in this process: the whole call path, less the wire."""
        flags = settings | ({"permission_mode": mode} if mode else {})
        return Caller(Session(tools.load(), Source(self.root, flags)))

    def serve(self, mode="auto", *, era="legacy", client=None, **settings):
        """`era` is `legacy` or `auto`; `client` holds further arguments for the SDK's `Client`."""
        from mcp import Client, StdioServerParameters

        flags = [f"--set={key}={value}" for key, value in settings.items()] + (["--mode", mode] if mode else [])
        words = [*PROGRAM[1:], "serve", str(self.root), *flags]
        server = StdioServerParameters(command=PROGRAM[0], args=words, env=dict(os.environ))
        portal = self._stack.enter_context(start_blocking_portal())
        connection = portal.wrap_async_context_manager(Client(server, mode=era, **(client or {})))
        return StdioCaller(portal, self._stack.enter_context(connection))

    def cli(self, *words, stdin="", ok=True):
        done = subprocess.run(
            [*PROGRAM, "-C", str(self.root), *words], input=stdin, capture_output=True, encoding="utf-8", timeout=120
        )
        assert "Traceback" not in done.stderr and "INTERNAL" not in done.stderr, done.stderr
        assert ok is None or (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    def git(self, *words):
        if not shutil.which("git") and not os.environ.get("TESTS_NEED_ALL"):
            pytest.skip("needs git")
        return subprocess.run(["git", *words], cwd=self.root, check=True, capture_output=True, encoding="utf-8").stdout

    def commit_all(self):
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
            self.git(*words)

    def close(self):
        self._stack.close()
