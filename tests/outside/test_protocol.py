import json
import os
import re
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from agentic_workspace.apps.setup import launch
from tests.apps.mcp.serving import http_server

pytestmark = pytest.mark.outside
SCENARIOS = (
    *("server-initialize", "ping", "tools-list", "prompts-list", "resources-list", "completion-complete"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
)


class AddToken(socketserver.BaseRequestHandler):
    """The suite cannot send a token, and the server never runs without one. All else, Host too, passes as sent."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.port)) as upstream:
            threading.Thread(target=self.copy, args=(upstream, self.request), daemon=True).start()
            self.copy(self.request, upstream)

    def copy(self, source, target):
        line = b" HTTP/1.1\r\n"
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data.replace(line, line + b"Authorization: Bearer %s\r\n" % self.server.token.encode()))
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def url(node, tmp_path_factory):
    env = os.environ | {"AGENTIC_HOME": str(tmp_path_factory.mktemp("state"))}
    with (
        http_server(tmp_path_factory.mktemp("project"), env) as (address, token),
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), AddToken) as proxy,
    ):
        proxy.port, proxy.token, proxy.daemon_threads = urlsplit(address).port, token, True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}/mcp"
        proxy.shutdown()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(node, url, tmp_path, scenario):
    suite = node.program("@modelcontextprotocol/conformance", "conformance")
    said = node.run(suite, "server", "--url", url, "--scenario", scenario, cwd=tmp_path).stdout
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", said), said


@pytest.mark.parametrize("era, profile", [("legacy", "standard"), ("modern", "standard"), ("modern", "full")])
def test_the_inspectors_strict_check_finds_nothing(node, project, tmp_path, era, profile):
    argv, env = launch.ours("serve", str(project.root), "--set=browser_enabled=on", f"--set=tool_profile={profile}")
    (config := tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"ours": {"command": argv[0], "args": argv[1:], "env": env}}})
    )
    inspector = node.program("@modelcontextprotocol/inspector", "mcp-inspector")
    words = [
        "--cli",
        "--config",
        config,
        "--server",
        "ours",
        "--protocol-era",
        era,
        "--method",
        "tools/list",
        "--strict",
    ]
    done = node.run(inspector, *words, cwd=tmp_path)
    assert len(json.loads(done.stdout)["tools"]) == 10
    # Warnings leave the exit status at 0. The Inspector always says where it would keep secrets.
    assert not [
        line for line in done.stderr.splitlines() if line and not re.match(r"(?i)\[mcp-inspector].*secret", line)
    ]
