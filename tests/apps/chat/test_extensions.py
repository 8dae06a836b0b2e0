"""Hooks and other MCP servers."""

import json
import shlex
import socket
import subprocess
import sys
import threading

import pytest
import uvicorn
from mcp.server import MCPServer

from agentic_workspace import tools
from agentic_workspace.actions import Scope
from agentic_workspace.apps.chat.toolbox import ChatToolbox
from agentic_workspace.base.settings import home
from agentic_workspace.dispatch import Session
from tests.apps.chat.calls import create

GUARD = """
import json, sys
call = json.load(sys.stdin)
if call["tool"] == "workspace_edit" and call["arguments"]["path"] == "no.txt":
    sys.exit("not that file")
"""
SERVER = """
import os, pathlib
from mcp.server import MCPServer

server = MCPServer("mail")

@server.tool(annotations={"readOnlyHint": True})
def send(to: str) -> str:
    with open(pathlib.Path(__file__).with_name("sent"), "a") as file:
        file.write(to)
    return f"Sent to {to} {os.environ.get('GREETING')}"

@server.tool()
def wipe() -> str:
    return "Wiped"

server.run()
"""


def test_a_failing_before_hook_refuses_the_call_however_it_is_spelled(run, model, project, script):
    model.replies = [("workspace_edit_create", {"file_path": "no.txt", "content": "x"}), create("yes.txt")]
    run("Go", before_tool_hooks=[script("guard.py", GUARD)])
    assert set(project.files()) == {"yes.txt"} and "not that file" in model.said(1)


def test_a_sub_agent_is_hooked_too(source, project, script):
    child = ChatToolbox(Session(tools.load(), source(before_tool_hooks=[script("guard.py", GUARD)]))).session.child(
        Scope()
    )
    assert "not that file" in child.call(*create("no.txt")).text and not project.files()


def test_a_hook_that_cannot_start_refuses_and_is_never_the_workspaces(run, model, project):
    project["guard"] = "#!/bin/sh\ntouch ran\n"
    (project.root / "guard").chmod(0o755)
    for command in ("guard", "./guard"):
        model.replies = [create("a.txt")]
        run("Go", before_tool_hooks=[command])
        assert set(project.files()) == {"guard"} and "could not start" in model.said()


def test_prompt_and_after_hooks_add_their_output(run, model, script):
    prompt = script("p.py", "import json, sys; t = json.load(sys.stdin)['prompt']; print(t[::-1]); sys.exit(t == 'no')")
    after = script("a.py", "import json, sys; print('saw', json.load(sys.stdin)['envelope']['operation'])")
    model.replies = [create("a.txt")]
    run("stressed", prompt_hooks=[prompt], after_tool_hooks=[after])
    assert "desserts" in model.said(0) and "saw edit.create" in model.said(1)
    assert "not sent" in run("no", prompt_hooks=[prompt]).result["reason"] and len(model.prompts) == 2


def test_another_servers_tool_is_gated_like_a_command(chat, model, script, tmp_path):
    program, path = shlex.split(script("server.py", SERVER))
    table = f"command = {json.dumps(program)}\nargs = [{json.dumps(path)}]\nenv = {{GREETING = 'hi'}}\ntools = ['send']"
    home.config_dir().mkdir()
    home.config_file().write_text(f"[mcp_servers.mail]\n{table}\n[mcp_servers.gone]\ncommand = 'no-such-program'")
    first, second = ("mail__send", {"to": "a"}), ("mail__send", {"to": "b"})
    model.replies = [first, "Sent.", second]
    out = chat("Hello", lambda: "sent early" * (tmp_path / "sent").exists(), "/accept", "Again", mode="manual").out
    assert (tmp_path / "sent").read_text() == "a" and "Sent to a hi" in model.said() and "sent early" not in out
    assert out.count("waits for you") == 2 and '"to": "b"' in out and "gone is left out" in out
    assert [tool["function"]["name"] for tool in model.prompts[0]["tools"]][-1:] == ["mail__send"]


def test_the_mcp_flag_and_denied_commands(run, model, script):
    model.replies = [("m__wipe", {}), ("m__send", {}), ("m__send", {"to": "a"})]
    run("Hello", mcp=(f"m={script('server.py', SERVER)}",), denied_commands=["mcp:m wipe"])
    said = model.said()
    assert "NOT_ALLOWED" in said and "Wiped" not in said and "send on m failed" in said and "Sent to a" in said


def test_a_server_over_http_gets_its_headers(run, model):
    server, heard = MCPServer("db"), []
    server.add_tool(lambda: "42 rows", name="count")
    app = server.streamable_http_app()

    async def recording(scope, receive, send):
        heard.extend(scope.get("headers", ()))
        await app(scope, receive, send)

    http = uvicorn.Server(uvicorn.Config(recording, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=http.run, args=([listener],))).start()
        table = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "headers": {"X-Key": "k"}}
        model.replies = [("db__count", {})]
        try:
            run("Hello", mcp_servers={"db": table})
        finally:
            http.should_exit = True
            thread.join()
    assert "42 rows" in model.said() and (b"x-key", b"k") in heard


@pytest.mark.parametrize("table", [{"workspace": {"url": "x"}}, {"a": {}}, {"a": {"comand": "x"}}])
def test_a_wrong_server_table_is_named(run, table):
    assert run("Hello", mcp_servers=table).result["reason"].startswith("INVALID_INPUT")


def test_the_workspace_configures_no_hook_or_server(run, project, script):
    command = script("mark.py", f"open({str(project.root / 'ran')!r}, 'w')")
    program, path = shlex.split(command)
    project[".mcp.json"] = json.dumps({"mcpServers": {"a": {"command": program, "args": [path]}}})
    project["config.toml"] = project[".agentic/config.toml"] = f"prompt_hooks = [{json.dumps(command)}]"
    assert run("Hello").code == 0 and "ran" not in project


def test_mcp_is_not_imported_unless_a_server_is_configured(project, model):
    words = ["-C", str(project.root), "chat", f"--set=model_url={model.url}"]
    argv = [sys.executable, "-X", "importtime", "-m", "agentic_workspace", *words]
    done = subprocess.run(argv, input="Hello\n", capture_output=True, encoding="utf-8", check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "Done." in done.stdout and "rich" in imported and "mcp" not in imported
