"""`acp` under acpx, a real client of the protocol."""

import json
import os
import subprocess

import pytest

from tests.scripted import Raw
from tests.support import PROGRAM

pytestmark = pytest.mark.outside
EDIT = ("edit", {"action": "replace", "path": "a.txt", "search": "one", "replace": "two"})
PERMISSION_DENIED = 5


@pytest.fixture
def acpx(node, project, model):
    project["a.txt"] = "one\n"
    # On Windows, acpx takes an agent's command only from its config.
    agent = {"argv": [*PROGRAM, "acp", "--mode=manual", f"--set=model_url={model.url}"]}
    project[".acpxrc.json"] = json.dumps({"defaultAgent": "ours", "agents": {"ours": agent}})

    def run(*words):
        argv = ["node", node.program("acpx", "acpx"), "--format=json", "--timeout=150", *words]
        return subprocess.run(
            argv, cwd=project.root, env=os.environ, capture_output=True, encoding="utf-8", timeout=200
        )

    return run


@pytest.mark.parametrize(
    ("policy", "status", "text"), [("--approve-all", 0, b"two\n"), ("--deny-all", PERMISSION_DENIED, b"one\n")]
)
def test_the_clients_answer_decides(acpx, project, model, policy, status, text):
    model.replies = [EDIT]
    done = acpx(policy, "exec", "Change one to two in a.txt")
    assert done.returncode == status, done.stdout + done.stderr
    assert project["a.txt"] == text
    assert "+two" in done.stdout


def test_a_failed_model_server_fails_the_client(acpx, model):
    model.replies = [Raw({"error": "the weights are gone"}, 400)]
    done = acpx("exec", "Hello")
    assert done.returncode == 1
    assert "the weights are gone" in done.stdout


def test_a_chat_that_was_made_first_is_the_one_that_is_used(acpx, project):
    made = json.loads(acpx("sessions", "new").stdout.splitlines()[-1])
    try:
        assert acpx("--ttl=1", "prompt", "Hello").returncode == 0
    finally:
        acpx("sessions", "close")
    assert made["acpxSessionId"] in project.cli("chats").stdout
