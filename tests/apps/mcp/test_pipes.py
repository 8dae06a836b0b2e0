"""Whatever a client makes our stdin and stdout of, and however it paces them, every message gets through."""

import json
import socket
import subprocess
import sys

import pytest

from agentic_workspace.apps.mcp.pipes import CHUNK_BYTES
from tests.support import PROGRAM


def ping(id):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": "ping"}).encode() + b"\n"


def answered(stream, times):
    return [json.loads(stream.readline())["id"] for _ in range(times)]


def test_a_client_that_sends_everything_before_it_reads_is_not_left_waiting(project):
    ids = [f"{number}é{'x' * 3 * CHUNK_BYTES}" for number in range(12)]  # Each is more than a pipe holds.
    with subprocess.Popen([*PROGRAM, "serve", project.root], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.writelines(map(ping, ids))
        server.stdin.flush()
        assert sorted(answered(server.stdout, len(ids))) == sorted(ids)


@pytest.mark.skipif(sys.platform == "win32", reason="A socket is no standard stream there.")
def test_one_socket_may_be_both_streams(project):
    ours, theirs = socket.socketpair()
    with subprocess.Popen([*PROGRAM, "serve", project.root], stdin=theirs, stdout=theirs) as server:
        with theirs, ours, ours.makefile("rb") as replies:
            ours.sendall(ping(1) + ping(2)[:10])
            assert answered(replies, 1) == [1]
            ours.sendall(ping(2)[10:])
            assert answered(replies, 1) == [2]
        assert server.wait() == 0


def test_files_may_be_the_streams_and_the_last_line_may_lack_its_end(project, tmp_path):
    sent, received = tmp_path / "sent", tmp_path / "received"
    # The SDK answers a malformed request at once. Any other may be dropped when the input ends.
    sent.write_bytes(b"\r\n".join(b'{"jsonrpc": "2.0", "id": %d, "method": 0}' % id for id in (1, 2)))
    with sent.open("rb") as stdin, received.open("wb") as stdout:
        subprocess.run([*PROGRAM, "serve", project.root], stdin=stdin, stdout=stdout, check=True)
    assert [json.loads(line)["id"] for line in received.read_bytes().splitlines()] == [1, 2]
