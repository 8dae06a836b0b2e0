"""The plugin that takes the whole turn, on the real SDK."""

import json
import sys
import threading

import pytest

from agentic_workspace.apps.setup import lmstudio, panel
from agentic_workspace.base.settings import config_file
from scripts import hub
from tests.outside.studio import SDKS, Studio, build, text_message
from tests.scripted import Reasoning, Silence
from tests.support import eventually

pytestmark = pytest.mark.outside
ALLOW, DENY = {"type": "allow"}, {"type": "deny", "denyReason": "Use three."}
PLAN = ("plan", {"action": "propose", "title": "Set x", "steps": ["Edit a.py"]})
both_sdks = pytest.mark.parametrize("studio", SDKS, indirect=True)


def edit(path="a.py", old="1", new="2"):
    return "edit", {"action": "replace", "path": path, "search": old, "replace": new}


class Window:
    """One chat. Its `history` may be changed, as its user would."""

    def __init__(self, studio, name="one", **panel):
        self.studio, self.name, self.panel, self.history = studio, name, panel, []

    def start(self, text, *answers):
        self.history.append(text_message("user", text))
        return self.studio.predict(list(self.history), answers, self.name, **self.panel)

    def finish(self, turn):
        self.history.append(text_message("assistant", turn.wait().text()))
        assert not turn.answers
        assert all(each["text"][0].isdigit() for each in turn.statuses())  # Only numbered steps, and no error.
        return turn

    def say(self, text, *answers):
        return self.finish(self.start(text, *answers))

    def regenerate(self, *answers):
        typed = self.history[-2]["content"][0]["text"]
        del self.history[-2:]
        return self.say(typed, *answers)


@pytest.fixture
def studio(node, project, model, request):
    project["a.py"] = "x = 1\n"
    config_file.save("model", "another")
    config_file.save("model_url", f"{model.url}/elsewhere")
    build(folder := lmstudio.write_plugin(lmstudio.AGENT_PLUGIN), getattr(request, "param", "1.5"))
    with Studio(folder, model.url) as made:
        yield made


@both_sdks
def test_a_plan_is_approved_natively_and_its_work_shows_as_blocks(studio, project, model):
    model.replies += [[Reasoning("Hmm."), PLAN], edit(), "It is 2 now."]
    window = Window(studio, folder=project.root)
    window.history.append(text_message("system", "Answer in rhyme."))
    turn = window.say("Set x to 2", ALLOW)
    assert project["a.py"] == b"x = 2\n" and "Answer in rhyme." in model.prompts[0]["messages"][0]["content"]
    assert [(each["name"], each["parameters"]["title"]) for each in turn.questions] == [("accept_plan", "Set x")]
    assert "plan mode" in turn.text() and "-x = 1\n+x = 2" in turn.text() and "It is 2 now." in turn.text()
    assert turn.text("thinking") == "Hmm."
    calls, results = turn.of("contentBlock.appendToolRequest"), turn.of("contentBlock.appendToolResult")
    assert [each["name"] for each in calls] == ["workspace_plan", "workspace_edit"]
    assert [each["callId"] for each in results] == [each["callId"] for each in calls]
    assert turn.of("toolStatus.update")[-1]["state"]["status"]["type"] == "toolCallSucceeded"
    assert {each["contextOverflowPolicy"] for each in studio.predictions} == {"stopAtLimit"}
    assert [each["shortKey"] for each in studio.settings["fields"]] == ["folder", "mode", "destructive", *panel.LABELS]
    window.say("/undo")
    assert project["a.py"] == b"x = 1\n"


@both_sdks
def test_stop_ends_the_reply_and_leaves_a_request_for_accept(studio, project, model):
    model.replies += [silence := Silence(), edit()]
    window = Window(studio, folder=project.root, mode="manual")
    turn = window.start("Think")
    assert silence.reached.wait(60)
    studio.stop(turn)
    assert window.finish(turn).outcome["type"] == "aborted" and silence.hung_up.wait(30)
    late = threading.Event()
    turn = window.start("Set x", lambda turn: (studio.stop(turn), late.wait(60), ALLOW)[2])
    assert window.finish(turn).outcome["type"] == "aborted" and project["a.py"] == b"x = 1\n"
    late.set()
    window.say("/accept")
    assert project["a.py"] == b"x = 2\n"
    assert "already carried out" in window.regenerate().text()


def test_a_denial_gives_its_reason_and_an_edited_request_is_no_yes(studio, project, model):
    model.replies += [edit(), edit(new="3")]
    window = Window(studio, folder=project.root, mode="manual")
    turn = window.say("Set x", DENY, ALLOW | {"toolArgsOverride": {"title": "Less"}})
    assert "Use three." in model.said() and "Nothing was decided" in turn.text() and project["a.py"] == b"x = 1\n"
    window.say("/deny Leave it")
    assert "Leave it" in model.said()


def test_the_ceiling_is_the_chats_own_and_a_remembered_yes_cannot_cover_it(studio, project, model):
    delete = ("edit", {"action": "delete", "path": "a.py"})
    project["b.py"] = "y = 1\n"
    model.replies += [delete, "Refused.", ("edit", {"action": "delete", "path": "b.py"})]
    (question,) = Window(studio, folder=project.root, mode="auto").say("Delete it", DENY).questions
    assert question["name"] == f"accept_{question['parameters']['id']}" and "a.py" in project
    Window(studio, "two", folder=project.root, mode="auto", destructive="on").say("Delete the other")
    assert "b.py" not in project


def test_regenerating_forgets_the_reply_and_offers_to_undo_only_its_changes(studio, project, model):
    project["b.py"] = "y = 1\n"
    window, other = (Window(studio, name, folder=project.root, mode="auto") for name in ("one", "two"))
    model.replies += ["Hello.", edit(), "First try.", edit("b.py"), "Done.", edit(new="3"), "Second try."]
    window.say("Hi")
    window.say("Set x")
    first_version = list(window.history)
    other.say("Set y")
    (question,) = window.regenerate(ALLOW).questions
    assert "changed a.py. Undo" in question["parameters"]["question"]
    assert (project["a.py"], project["b.py"]) == (b"x = 3\n", b"y = 2\n")
    assert "Hello." in model.said() and "First try." not in model.said() and "Set y" not in model.said()
    window.history = first_version
    window.say("Thanks", DENY)
    assert "First try." in model.said() and "Second try." not in model.said() and "Those changes stay" in model.said()


def test_edited_and_earlier_messages_reach_the_model_as_the_chat_shows_them(studio, project, model):
    window = Window(studio, folder=project.root, mode="auto")
    window.history += [text_message("user", "My cat is Tom"), text_message("assistant", "Noted.")]
    model.replies += [edit(), "Changed."]
    window.say("Set x")
    assert "My cat is Tom" in model.said() and "Noted." in model.said()
    window.history[0] = text_message("user", "My cat is Felix")
    window.say("Who?")
    assert "Felix" in model.said() and "Tom" not in model.said() and "Changed." in model.said()
    del window.history[:]
    window.say("Start again", ALLOW)
    assert "Felix" not in model.said() and project["a.py"] == b"x = 1\n"


def test_two_chats_work_at_once_and_a_plan_covers_only_its_own(studio, project, model):
    model.replies += [PLAN, silence := Silence(edit()), edit(new="9"), "Refused.", "Refused.", "Refused."]
    one, two = (Window(studio, name, folder=project.root) for name in ("one", "two"))
    turn = one.start("Set x", ALLOW)
    assert silence.reached.wait(60)
    model.answers["asks_to"] = "answer"
    two.say("Set x to 9", DENY)
    assert project["a.py"] == b"x = 1\n"
    silence.release.set()
    one.finish(turn)
    eventually(lambda: project["a.py"] == b"x = 2\n")


def test_a_small_model_is_guided_and_an_unread_call_is_rescued(studio, project, model):
    window = Window(studio, folder=project.root, mode="auto")
    model.replies += [("edit", "{'action': 'replace', 'path': 'a.py', 'search': '1', 'replace': '2'}"), "Done."]
    window.say("Set x")
    assert project["a.py"] == b"x = 2\n"
    studio.info["paramsString"] = "3B"
    model.answers |= {"asks_to": "write", "files": ["b.py"]}
    model.replies += ["```python\ny = 1\n```\n"]
    assert "guided" in window.say("Make b.py").text() and project["b.py"] == b"y = 1\n"


def test_what_is_missing_is_named(studio, project, model, tmp_path):
    assert "whole path" in Window(studio).say("Hi").text()
    assert "does not exist" in Window(studio, folder=tmp_path / "gone").say("Hi").text()
    assert "plugin's settings" in Window(studio, folder=project.root).say("/mode auto").text()
    _, folder = hub.write(tmp_path, "someone", "git+URL")
    build(folder, "1.5")
    with Studio(folder, model.url, env={"PATH": str(tmp_path)}) as alone:
        assert "uv tool install git+URL" in Window(alone).start("Hi").wait().statuses()[0]["text"]
    with Studio(folder, model.url, env={"LACKS": "PredictionLoopHandler"}) as older:
        assert "the other route" in older.preprocess(text_message("user", "Hi")).statuses()[0]["text"]


def test_the_panels_settings_hold_for_the_chat_and_lists_add_to_the_config(studio, project, model):
    model.replies += [edit(), ("edit", {"action": "create", "path": ".env", "content": "A=1"})]
    chosen = {"mode": "auto", "vcs_enabled": "off", "protected_patterns": "a.py", "max_output_tokens": "900"}
    (question,) = Window(studio, folder=project.root, **chosen).say("Set x", DENY).questions
    assert ".env" in question["parameters"]["title"]
    assert project["a.py"] == b"x = 1\n" and ".env" not in project
    assert "workspace_vcs" not in str(model.prompts[0]["tools"])
    assert model.prompts[0]["max_tokens"] == 900
    assert "guided_attempts" in Window(studio, folder=project.root, guided_attempts="many").say("Hi").text()


def test_a_crash_leaves_no_card_open(project, node, model):
    folder = lmstudio.write_plugin(lmstudio.AGENT_PLUGIN)
    call = json.dumps({"type": "call", "callId": 1, "name": "workspace_edit", "parameters": {}})
    crashing = [sys.executable, "-c", f"print({call!r}); raise SystemExit(9)"]
    (folder / "src/launch.json").write_text(json.dumps({"argv": crashing, "env": {}}))
    build(folder, "1.5")
    with Studio(folder, model.url) as studio:
        turn = Window(studio).start("Hi").wait()
    assert turn.of("toolStatus.update")[-1]["state"]["status"]["type"] == "toolCallFailed"
    assert len(turn.of("contentBlock.appendToolResult")) == 1
