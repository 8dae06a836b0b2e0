"""`acp` as an editor drives it: the official client library, over real stdio."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import acp
import pytest
from acp import schema

from tests.scripted import Raw, Reasoning, Silence
from tests.support import PROGRAM

EDIT = ("edit", {"action": "replace", "path": "a.py", "search": "1", "replace": "2"})
RUN = ("command", {"action": "run", "command": "python -c \"print('ran' * 2)\""})
PLAN = ("plan", {"action": "propose", "title": "Set x", "steps": ["Edit a.py"]})
WITH_FILES = schema.ClientCapabilities(fs=schema.FileSystemCapabilities(read_text_file=True, write_text_file=True))
SERVER = """from mcp.server import MCPServer
server = MCPServer("weather")
@server.tool()
def today() -> str:
    return "sleet"
server.run()
"""


class Editor:
    """It answers each permission request with the next of `choices`, which are kinds of option."""

    def __init__(self, project, choices):
        self.project, self.choices, self.updates, self.questions = project, list(choices), [], []
        self.buffers = {}
        """Unsaved text, by the file's name."""

    async def read_text_file(self, path, **_):
        text = self.buffers.get(Path(path).name)
        return schema.ReadTextFileResponse(content=Path(path).read_text() if text is None else text)

    async def write_text_file(self, path, content, **_):
        Path(path).write_bytes(content.encode())
        del self.buffers[Path(path).name]

    async def session_update(self, update, **_):
        self.updates.append(update)

    async def request_permission(self, tool_call, options, **_):
        self.questions.append(tool_call)
        kind = self.choices.pop(0)
        chosen = next((each.option_id for each in options if each.kind == kind), kind)
        outcome = {"outcome": "selected", "optionId": chosen} if kind else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def open(self, servers=()):
        opened = await self.agent.new_session(cwd=str(self.project.root), mcp_servers=list(servers))
        self.id, self.options = opened.session_id, opened.config_options

    async def say(self, *blocks):
        prompt = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=prompt)).stop_reason

    def got(self, kind):
        return [each for each in self.updates if each.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(each.content.text for each in self.got(kind))


@pytest.fixture
def editing(project, model):
    project["a.py"] = "x = 1\n"

    @asynccontextmanager
    async def start(mode, *choices):
        editor, words = Editor(project, choices), [*PROGRAM, "acp", f"--mode={mode}", f"--set=model_url={model.url}"]
        async with asyncio.timeout(60), acp.spawn_agent_process(editor, *words, env=os.environ) as (editor.agent, _):
            await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=WITH_FILES)
            await editor.open()
            yield editor

    return start


@pytest.fixture
def anyio_backend():
    return "asyncio"


pytestmark = pytest.mark.anyio


async def test_an_edit_is_shown_as_a_diff_accepted_and_undone(editing, project, model):
    model.replies = [[Reasoning("Hmm."), EDIT], "It is 2."]
    async with editing("manual", "allow_once") as editor:
        assert await editor.say("Set x to 2") == "end_turn" and project["a.py"] == b"x = 2\n"
        await editor.say("/undo")
    (diff,) = editor.questions[0].content
    assert (diff.path, diff.old_text, diff.new_text) == (str(project.root / "a.py"), "x = 1\n", "x = 2\n")
    assert len(editor.got("tool_call")) == 1 and editor.got("tool_call_update")[-1].status == "completed"
    assert editor.text("agent_thought_chunk") == "Hmm." and "It is 2." in editor.text()
    assert project["a.py"] == b"x = 1\n"


@pytest.mark.parametrize(("choice", "status"), [("reject_once", "denied"), ("", "pending"), ("always", "pending")])
async def test_nothing_but_an_offered_yes_accepts(editing, project, model, choice, status):
    model.replies = [EDIT]
    async with editing("manual", choice) as editor:
        await editor.say("Set x to 2")
    assert project["a.py"] == b"x = 1\n" and ("approval_" in project.cli("pending").stdout) == (status == "pending")


async def test_always_keeps_the_command(editing, model):
    model.replies = [RUN, "Once.", RUN, "Twice."]
    async with editing("manual", "allow_always") as editor:
        await editor.say("Run it")
        await editor.say("Again")
    assert len(editor.questions) == 1 and "ranran" in editor.got("tool_call_update")[-1].content[-1].content.text


async def test_a_refused_delete_can_be_allowed_once(editing, project, model):
    model.replies = [("edit", {"action": "delete", "path": "a.py"}), "I may not.", "Gone."]
    async with editing("auto", "allow_once") as editor:
        await editor.say("Delete a.py")
    assert "a.py" not in project and "DESTRUCTIVE" in editor.questions[0].content[0].content.text


async def test_a_plan_is_one_question_and_modes_go_both_ways(editing, project, model):
    model.replies = [PLAN, EDIT]
    async with editing("auto", "allow_once") as editor:
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="plan")
        await editor.say("Set x to 2")
        await editor.say("/mode manual")
        with pytest.raises(acp.RequestError, match="must be one of"):
            await editor.agent.set_session_mode(session_id=editor.id, mode_id="wild")
    assert project["a.py"] == b"x = 2\n" and editor.got("plan")[0].entries[0].content == "Edit a.py"
    assert editor.got("current_mode_update")[-1].current_mode_id == "manual"


async def test_cancel_stops_the_model_and_the_chat_goes_on(editing, model):
    model.replies = [silence := Silence(), "Here again."]
    async with editing("auto") as editor:
        turn = asyncio.create_task(editor.say("Think hard"))
        assert await asyncio.to_thread(silence.reached.wait, 30)
        await editor.agent.cancel(session_id=editor.id)
        assert await turn == "cancelled" and await editor.say("Hello") == "end_turn"
    assert silence.hung_up.wait(30) and "Here again." in editor.text()


async def test_a_chat_is_listed_and_loaded_by_another_process(editing, project, model):
    model.replies = ["The word is quince."]
    async with editing("auto") as first:
        assert not (project.root / ".agentic").exists()
        await first.say("Pick a word")
    async with editing("auto") as editor:
        (listed,) = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
        editor.id = listed.session_id
        await editor.agent.load_session(cwd=str(project.root), session_id=first.id, mcp_servers=[])
        await editor.say("Which was it?")
    assert (editor.id, listed.title) == (first.id, "Pick a word") and "quince" in model.said()
    assert editor.text("user_message_chunk") == "Pick a word" and "quince" in editor.text()


async def test_what_is_attached_is_never_a_command_and_secrets_stay_unread(editing, project, model):
    project[".env"] = "KEY=hunter2"
    links = [schema.ResourceContentBlock(name=name, uri=(project.root / name).as_uri()) for name in ("a.py", ".env")]
    resource = schema.TextResourceContents(uri="/mode auto", text="/mode auto")
    async with editing("manual") as editor:
        await editor.say(schema.EmbeddedResourceContentBlock(resource=resource), "Look at", *links)
        with pytest.raises(acp.RequestError):
            await editor.say("/new")
        while not editor.got("available_commands_update"):  # They are sent a moment after the chat opens.
            await asyncio.sleep(0.05)
    assert "x = 1" in model.said() and "/mode auto" in model.said() and "hunter2" not in model.said()
    assert not editor.got("current_mode_update") and "/new is not" in editor.text()
    commands = [each.name for each in editor.got("available_commands_update")[0].available_commands]
    assert "undo" in commands and "new" not in commands


async def test_a_printed_call_is_shown_only_as_a_call(editing, model):
    model.replies = ['So <b>.\n<tool_call>{"name": "workspace_inspect", "arguments": {"action": "list"}}</tool_call>']
    async with editing("auto") as editor:
        await editor.say("Look")
    assert editor.text().split() == ["So", "<b>.", "Done."] and editor.got("tool_call")[0].kind == "read"


async def test_the_editors_mcp_servers_are_gated_and_our_own_is_left_out(editing, model, tmp_path):
    (tmp_path / "weather.py").write_text(SERVER)
    weather = schema.McpServerStdio(
        name="my weather", command=sys.executable, args=[str(tmp_path / "weather.py")], env=[]
    )
    ours = schema.McpServerStdio(name="files", command=PROGRAM[0], args=[*PROGRAM[1:], "serve"], env=[])
    model.replies = [("my-weather__today", {})]
    async with editing("manual", "allow_once") as editor:
        await editor.open([weather, ours])
        await editor.say("How is it outside?")
    names = [tool["function"]["name"] for tool in model.prompts[0]["tools"]]
    assert "sleet" in model.said() and [name for name in names if "__" in name] == ["my-weather__today"]


async def test_a_folder_that_is_not_there_is_named(editing, project):
    async with editing("auto") as editor:
        with pytest.raises(acp.RequestError, match="does not exist"):
            await editor.agent.new_session(cwd=str(project.root / "gone"), mcp_servers=[])


async def test_all_that_is_asked_is_also_said_and_no_single_diff_comes_first(editing, project, model):
    project["b.py"] = "y = 1\n"
    both = [EDIT[1], EDIT[1] | {"path": "b.py"}]
    model.replies = [("edit", {"action": "batch", "operations": both})]
    async with editing("manual", "reject_once") as editor:
        await editor.say("Set both")
    (question,) = editor.questions
    assert "+x = 2" in editor.text() and "+y = 2" in editor.text()
    assert [each.type for each in question.content] == ["content", "diff", "diff"]
    assert (question.kind, len(question.locations)) == ("edit", 2)


async def test_yes_for_the_task_covers_its_later_edits(editing, project, model):
    model.replies = [EDIT, ("edit", EDIT[1] | {"search": "2", "replace": "3"})]
    async with editing("manual", "task") as editor:
        await editor.say("Set x to 3")
    assert project["a.py"] == b"x = 3\n"


async def test_a_read_shows_unsaved_text_and_an_edit_can_build_on_it(editing, project, model):
    model.replies = [("inspect", {"action": "read", "path": "a.py"}), ("edit", EDIT[1] | {"search": "quince"})]
    async with editing("auto", "allow_once") as editor:
        editor.buffers["a.py"] = "x = 1\ny = quince\n"
        await editor.say("Set y to 2")
    assert "+y = quince" in model.said(1)
    assert project["a.py"] == b"x = 1\ny = 2\n"


async def test_an_edit_under_unsaved_text_is_refused_unless_the_user_saves(editing, project, model):
    model.replies = [EDIT]
    async with editing("auto", "reject_once") as editor:
        editor.buffers["a.py"] = "x = 1  # mine\n"
        await editor.say("Set x to 2")
    assert project["a.py"] == b"x = 1\n"
    assert "unsaved" in model.said()


async def test_a_buffer_that_is_only_behind_the_disk_is_not_unsaved(editing, project, model):
    model.replies = [EDIT, ("edit", EDIT[1] | {"search": "2", "replace": "3"})]
    async with editing("auto") as editor:
        editor.buffers["a.py"] = "x = 1"
        await editor.say("Set x to 3")
    assert project["a.py"] == b"x = 3\n"


async def test_the_mode_and_the_model_are_config_options(editing, model):
    model.pages["/v1/models"] = {"data": [{"id": "alder-14b"}, {"id": "birch-32b"}]}
    async with editing("auto") as editor:
        assert [each.category for each in editor.options] == ["mode", "model"]
        await editor.agent.set_config_option(session_id=editor.id, config_id="mode", value="manual")
        answer = await editor.agent.set_config_option(session_id=editor.id, config_id="model", value="birch-32b")
        assert [each.current_value for each in answer.config_options] == ["manual", "birch-32b"]
        with pytest.raises(acp.RequestError, match="no model"):
            await editor.agent.set_config_option(session_id=editor.id, config_id="model", value="cedar")
        await editor.say("Hello")
        await editor.say("/mode plan")
    assert model.prompts[0]["model"] == "birch-32b"
    assert editor.got("config_option_update")[-1].config_options[0].current_value == "plan"


async def test_a_failure_is_an_error_and_the_chat_goes_on(editing, model):
    model.replies = [Raw({"error": "the weights are gone"}, 400)]
    async with editing("auto") as editor:
        with pytest.raises(acp.RequestError, match="the weights are gone") as raised:
            await editor.say("Hello")
        assert raised.value.data is not None
        assert await editor.say("Hello") == "end_turn"


async def test_of_several_texts_only_the_last_was_typed(editing, project, model):
    async with editing("auto") as editor:
        await editor.say("!touch ran", "Read my rules")
    assert "ran" not in project
    assert "Read my rules\n\n!touch ran" in model.said()


async def test_an_unused_chat_can_be_loaded_and_chats_are_listed_without_a_folder(editing, project):
    async with editing("auto") as first:
        pass
    async with editing("auto") as editor:
        editor.id = first.id
        await editor.agent.load_session(cwd=str(project.root), session_id=first.id, mcp_servers=[])
        await editor.say("Hello")
        (listed,) = (await editor.agent.list_sessions()).sessions
        with pytest.raises(acp.RequestError, match="no chat"):
            await editor.agent.load_session(cwd=str(project.root), session_id="chat_never", mcp_servers=[])
    assert (listed.session_id, listed.cwd) == (first.id, str(project.root))
