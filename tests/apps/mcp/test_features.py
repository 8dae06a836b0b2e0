import json
import os
import queue
import signal
import subprocess
import sys
from functools import partial

import anyio
import mcp_types as types
import psutil
import pytest
from mcp.shared.exceptions import MCPError

from agentic_workspace import tools
from agentic_workspace.base.settings import Source, config_file
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.approvals.ledger import Ledger
from tests.support import eventually
from tests.systems import windows_lacks


def ask(call, method, *args, **options):
    return call.portal.call(partial(getattr(call.client, method), *args, **options))


def read(call, uri):
    return ask(call, "read_resource", uri).contents[0].text


def prompt(call, name, **arguments):
    return ask(call, "get_prompt", name, arguments).messages[0].content.text


def test_annotations_are_those_of_a_tools_most_powerful_action(connect):
    listed = ask(connect("plan", browser_enabled="on"), "list_tools").tools
    hints = {tool.name.removeprefix("workspace_"): tool.annotations for tool in listed}
    assert {name for name in hints if hints[name].read_only_hint} == {"inspect"}
    assert {name for name in hints if hints[name].destructive_hint} >= {"edit", "command", "vcs", "browser", "agent"}
    assert {name for name in hints if hints[name].open_world_hint} == {"command", "vcs", "research", "browser", "agent"}


def test_an_older_client_is_told_each_time_the_tools_change(project):
    messages = queue.Queue()

    async def handle(message):
        messages.put(message)

    call = project.serve(None, client={"message_handler": handle})
    assert call.client.server_capabilities.tools.list_changed
    for mode in ("auto", "plan"):
        config_file.save("permission_mode", mode)
        assert isinstance(messages.get(timeout=30), types.ToolListChangedNotification)
    assert "workspace_plan" in [tool.name for tool in ask(call, "list_tools").tools]


def test_a_newer_client_is_told_when_it_listens(project):
    call = project.serve(None, era="auto")

    async def change():
        with anyio.fail_after(30):
            async with call.client.listen(tools_list_changed=True) as events:
                config_file.save("tool_profile", "core")
                await anext(aiter(events))
        return await call.client.list_tools()

    assert len(call.portal.call(change).tools) == 4


def test_prompts_and_resources_make_no_store_and_need_no_folder(project, connect, era):
    for call in (connect("plan", era=era), connect(era=era, session=Session(tools.load(), Source()))):
        names = [each.name for each in ask(call, "list_prompts").prompts]
        assert names == ["workflow", "review", "handoff"] and all(prompt(call, name) for name in names)
        assert not ask(call, "list_resources").resources
        assert len(ask(call, "list_resource_templates").resource_templates) == 3
    assert ".agentic" not in project


def test_prompts_decide_nothing_and_do_not_keep_a_plan_alive(project, connect):
    call = connect("plan")
    plan = call("plan", "propose", title="One", steps=["a"]).id("plan")
    (ledger := Ledger(project.root)).start_clock()
    os.utime(ledger._clock, (then := os.stat(ledger._clock).st_mtime - 600, then))
    stored = {path: path.read_bytes() for path in project.store.path().rglob("*") if path.is_file()}
    assert plan in prompt(call, "handoff") and "The task: /accept" in prompt(call, "workflow", task="/accept")
    assert '"transaction_id":"tx_abcde"' in prompt(call, "review", transaction_id="tx_abcde")
    assert stored == {path: path.read_bytes() for path in project.store.path().rglob("*") if path.is_file()}
    assert not ledger.is_active(300)
    with pytest.raises(MCPError, match="workflow, review, handoff"):
        prompt(call, "accept")


def test_plans_diffs_and_notes_are_resources(project, connect, era):
    plan = project.session("plan")("plan", "propose", title="One", steps=["Greet"]).id("plan")
    call = connect(era=era)
    made = call("edit", "create", path="a.txt", content="hello\n").id("tx")
    call("notes", "write", name="design é", content="Keep it small.").ok()
    call("notes", "write", content="Use tabs.").ok()
    texts = {each.name: read(call, each.uri) for each in ask(call, "list_resources").resources}
    assert "1. Greet" in texts[plan] and "+hello" in texts[made]
    assert (texts["design é"], texts["MEMORY.md"]) == ("Keep it small.\n", "Use tabs.\n")
    template = types.ResourceTemplateReference(type="ref/resource", uri="agentic://diffs/{id}")
    assert ask(call, "complete", template, {"name": "id", "value": "tx"}).completion.values == [made]


def test_no_resource_shows_a_secret(project, connect):
    project[".env"] = "TOKEN=hush"
    made = project.session()("edit", "create", path="late.cfg", content="hush").id("tx")
    call = connect(secret_patterns=".env, late.cfg")
    assert "hush" not in read(call, f"agentic://diffs/{made}")
    names = [
        "notes/../../.env",
        "notes/..%2F..%2F.env",
        "notes/.env",
        "diffs/../../.env",
        "plans/../../.env",
        "plans/",
        "x",
    ]
    if sys.platform != "win32":
        (project.store.make("notes") / "link.md").symlink_to(project.root / ".env")
        names.append("notes/link")
    for uri in (*(f"agentic://{name}" for name in names), (project.root / ".env").as_uri()):
        with pytest.raises(MCPError, match=r"^[A-Z_]+: ") as refused:
            read(call, uri)
        assert "hush" not in str(refused.value)


def test_text_that_no_stream_can_carry_does_not_end_the_server(project):
    project.session("plan")("plan", "propose", title="Bad \udc80", steps=["\ud800"])
    project[".agentic/notes/raw.md"] = b"caf\xff\xfe\xe9 " + "é".encode() * 50
    call = project.serve("plan")
    assert all(read(call, each.uri) for each in ask(call, "list_resources").resources) and prompt(call, "handoff")
    call("inspect", "overview").ok()


@windows_lacks("signals between processes")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_while_stdin_stays_open(project, number):
    words = [sys.executable, "-m", "agentic_workspace", "serve", str(project.root)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert server.stdout.readline()
        server.send_signal(number)
        assert server.wait(30) == 128 + number and not server.stderr.read()


def test_stray_output_of_the_server_or_a_child_never_reaches_the_client(project):
    code = """import os, subprocess, sys
from agentic_workspace.cli import main
from agentic_workspace.dispatch import Session
call = Session.call
def noisy(*words, **named):
    print("printed", flush=True)
    subprocess.run([sys.executable, "-c", "print('spawned')"])
    return call(*words, **named)
Session.call = noisy
main()"""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    listing = {"name": "workspace_inspect", "arguments": {"action": "list"}}
    words, pipe = [sys.executable, "-c", code, "serve", str(project.root)], subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as server:
        for id, (method, params) in enumerate([("initialize", hello), ("tools/call", listing)]):
            print(json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            assert json.loads(server.stdout.readline())["id"] == id
        rest, errors = server.communicate(timeout=60)
    assert not rest and "printed" in errors and "spawned" in errors


def test_a_cancelled_call_ends_its_command(project, connect):
    project["wait.py"] = "import time\nopen('started', 'w')\ntime.sleep(600)\n"
    call = connect(reply_seconds=600)
    waiting = call.portal.start_task_soon(
        call.client.call_tool, "workspace_command", {"action": "run", "command": "python wait.py"}
    )
    assert eventually(lambda: "started" in project)
    started = [each for each in psutil.process_iter(["cmdline", "cwd"]) if each.info["cwd"] == str(project.root)]
    waiting.cancel()
    assert started and eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in started))
