"""What is too large is refused before it costs anything."""

import json
import subprocess

import pytest

from agentic_workspace.apps.mcp.calls import MAX_MESSAGE_BYTES
from agentic_workspace.dispatch.coerce import MAX_OPERATIONS
from tests.support import PROGRAM


def test_too_many_operations_are_refused_before_any_is_read(project):
    operations = [{"action": "nonsense"}] * (MAX_OPERATIONS + 1)
    project.session()("edit", "apply", operations=operations).refused("TOO_LARGE")


@pytest.mark.parametrize("order", [1, -1])
def test_a_message_that_is_too_long_is_answered_and_the_next_is_served(project, order):
    fields = [("id", 7), ("method", "tools/call"), ("params", {"name": "x" * MAX_MESSAGE_BYTES})][::order]
    messages = [{"jsonrpc": "2.0", **dict(fields)}, {"jsonrpc": "2.0", "id": 8, "method": "ping"}]
    with subprocess.Popen([*PROGRAM, "serve", project.root], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.writelines(json.dumps(message).encode() + b"\n" for message in messages)
        server.stdin.flush()
        refused, served = (json.loads(server.stdout.readline()) for _ in messages)
    assert refused["id"] == 7 and "TOO_LARGE" in refused["error"]["message"] and served["id"] == 8
