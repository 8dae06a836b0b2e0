import os
import socket

import anyio
import httpx2
import mcp_types as types
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agentic_workspace.apps.mcp import http
from agentic_workspace.base.settings import home
from agentic_workspace.errors import Refusal
from tests.apps.mcp.serving import http_server

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def status(url, **headers):
    body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    headers["Accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=body, headers=headers, timeout=60, trust_env=False).status_code


def test_every_request_needs_the_token_and_a_local_host_and_origin(project):
    with http_server(project.root) as (url, token):
        good = {"Authorization": f"Bearer {token}"}
        assert status(url, **good) == status(url, **good, Origin="http://localhost:6274") == 200
        assert {
            status(url, Authorization=wrong) for wrong in ("Bearer", f"Bearer {token}x", token, b"Bearer \xff")
        } == {401}
        assert status(url) == status(f"{url}?token={token}") == status(url.replace("/mcp", "/other")) == 401
        for era in ({}, {"MCP-Protocol-Version": "2026-07-28"}):
            assert status(url, **good, **era, Host="rebound.example") == 421
            assert status(url, **good, **era, Origin="http://localhost.rebound.example") == 403
    assert (home.state_dir() / "http-token").read_text() == token == http._kept_token() and len(token) > 40
    assert ".agentic" not in project


def test_both_eras_work_with_dialogs_and_a_given_token(project):
    async def yes(context, params):
        return types.ElicitResult(action="accept", content={"accept": True})

    async def create(url, era):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {'t' * 16}"}, timeout=60, trust_env=False) as web,
            Client(streamable_http_client(url, http_client=web), mode=era, elicitation_callback=yes) as client,
        ):
            await client.call_tool(
                "workspace_edit", {"action": "create", "path": era, "content": client.protocol_version}
            )

    with http_server(project.root, os.environ | {http.TOKEN_VARIABLE: "t" * 16}) as (url, printed):
        assert printed == "$AGENTIC_HTTP_TOKEN"
        for era in ("legacy", "auto"):
            anyio.run(create, url, era)
    assert project.files() == {"legacy": b"2025-11-25", "auto": b"2026-07-28"}


@pytest.mark.parametrize(
    "address, host",
    [("80", "127.0.0.1"), (":80", "127.0.0.1"), ("[::1]:80", "::1"), ("http://localhost:80/mcp", "localhost")],
)
def test_the_host_is_loopback_unless_one_is_named(address, host):
    assert http.parse_address(address) == (host, 80)


@pytest.mark.parametrize("address", ["", "localhost", "localhost:70000", "::1:80", "a b:80"])
def test_a_wrong_address_is_refused(address):
    with pytest.raises(Refusal, match="HOST:PORT"):
        http.parse_address(address)


def test_an_address_beyond_loopback_is_still_guarded():
    for host in ("0.0.0.0", "box.example"):
        guard = http.security(host)
        assert guard.enable_dns_rebinding_protection and f"{host}:*" in guard.allowed_hosts
        assert not any(allowed.startswith("*") for allowed in guard.allowed_hosts)


def test_a_short_token_and_a_taken_port_are_refused(project, monkeypatch):
    session = project.session().session
    monkeypatch.setenv(http.TOKEN_VARIABLE, "short")
    with pytest.raises(Refusal, match="16 to"):
        http.serve(session, "0", print)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Refusal, match="Cannot listen"):
        http.serve(session, str(taken.getsockname()[1]), print)
