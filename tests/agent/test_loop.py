import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from agentic_workspace.agent import events
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.conversation import INTERRUPTED, Conversation
from tests import scripted
from tests.scripted import Raw, Reasoning, Silence

CREATE = ("edit", {"action": "create", "path": "a.py", "content": "a = 1\n"})
READ = ("inspect", {"action": "read", "path": "m.py"})
FIX = ("edit", {"action": "replace", "path": "m.py", "search": "1", "replace": "2"})
GUESS = ("edit", {"action": "replace", "path": "m.py", "search": "guessed", "replace": "2"})
TEST = ("command", {"action": "run", "command": "python check.py"})


@pytest.fixture(autouse=True)
def files(project):
    project["m.py"] = "x = 1\n"
    project["check.py"] = "raise SystemExit(0 if '2' in open('m.py').read() else 'still broken')\n"


def nudges(seen):
    return [event.reason for event in seen if isinstance(event, events.Nudged)]


def test_a_task_is_done_and_its_events_rebuild_the_conversation(looping, project, model, seen):
    loop = looping([Reasoning("private"), READ], FIX, TEST, "Fixed, and the tests pass.")
    outcome = loop.run("Fix m.py")
    assert (outcome.status, outcome.text) == ("done", "Fixed, and the tests pass.")
    assert project["m.py"] == b"x = 2\n" and not nudges(seen)
    assert events.replay(seen) == loop.conversation.messages
    assert "check.py" in model.said(0)
    assert "private" not in model.said()
    for earlier, later in pairwise(model.prompts):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]


def test_a_log_that_ends_inside_a_call_still_pairs(looping, seen):
    looping(READ).run("Look")
    cut = next(index for index, event in enumerate(seen) if isinstance(event, events.Called))
    wire = Conversation("", events.replay(seen[:cut])).wire()
    assert wire[-1] == {"role": "tool", "content": INTERRUPTED, "tool_call_id": wire[-2]["tool_calls"][0]["id"]}


def test_a_waiting_call_ends_the_turn_and_later_calls_do_not_run(looping, project):
    loop = looping([("plan", {"action": "propose", "steps": ["Make it"]}), CREATE], CREATE, "Made.", mode="plan")
    outcome = loop.run("Add a.py")
    assert outcome.status == "waiting" and outcome.waiting in loop.conversation.messages[-1].text
    project.cli("accept", outcome.waiting)
    assert "a.py" not in project
    assert loop.run("The user accepted.", origin="note").text == "Made." and "a.py" in project


def test_cancelling_keeps_what_was_done(looping, project):
    loop = looping(CREATE, silence := Silence())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(loop.run, "Add a.py")
        assert silence.reached.wait(30)
        loop.cancelled.set()
        assert running.result(30).status == "cancelled" and "a.py" in project
    loop.cancelled.clear()
    assert loop.run("Thanks").status == "done"


def test_a_failing_server_is_an_outcome(looping, model):
    outcome = looping(Raw({"error": "no memory"}, 500)).run("Hello")
    assert outcome.status == "failed" and model.url in outcome.reason and "no memory" in outcome.reason


def test_rounds_without_progress_end_the_turn(looping, model):
    assert looping(*[READ, GUESS] * 20).run("Fix it").status == "stalled" and len(model.prompts) == 6


def test_rounds_and_calls_are_bounded(looping, project):
    creates = [("edit", {"action": "create", "path": f"{n}.txt", "content": "x"}) for n in range(6)]
    loop = looping(*creates[:2], creates[2:])
    assert loop.run("Add files", max_rounds=2).status == loop.run(max_calls=1).status == "out_of_rounds"
    assert "2.txt" in project and "3.txt" not in project


def test_an_edit_written_before_its_read_was_seen_is_held(looping, project, model, seen):
    blind = ("edit", {"action": "rewrite", "path": "m.py", "content": "guessed\n"})
    assert looping([READ, blind, TEST], "Fixed it.", FIX).run("Fix m.py").status == "done"
    assert project["m.py"] == b"x = 2\n" and model.said(1).count("Not run") == 2 and nudges(seen) == ["gave_up"]


def test_nothing_builds_on_a_refused_edit_in_the_same_reply(looping, project):
    looping([GUESS, CREATE]).run("Go")
    assert "a.py" not in project


@pytest.mark.parametrize(
    ("replies", "reasons"),
    [
        ([GUESS, "Sorry, that text is not there.", FIX, TEST], ["gave_up"]),
        (["Let me fix it. " * 99, FIX, TEST], ["repeated"]),
        ([CREATE, TEST, "That is it.", FIX, TEST], ["failing"]),
        (["", FIX, TEST], ["empty"]),
        ([scripted.events({"content": "Well, so"}, finish="length"), FIX, TEST], ["cut_off"]),
    ],
)
def test_a_model_that_stops_early_is_sent_back(looping, project, seen, replies, reasons):
    outcome = looping(*replies).run("Fix m.py")
    assert (outcome.status, outcome.text) == ("done", "Done.")
    assert nudges(seen) == reasons and project["m.py"] == b"x = 2\n"


def test_a_model_is_sent_back_to_propose(looping):
    propose = ("plan", {"action": "propose", "steps": ["Fix it"]})
    assert looping(FIX, "I need your approval.", propose, mode="plan").run("Fix m.py").status == "waiting"


@pytest.mark.parametrize(
    ("task", "replies"),
    [
        ("What is a tuple?", ["A fixed sequence. Let me know if you want more."]),
        ("Fix the bug", ["Which bug do you mean?"]),
        ("What is in gone.py?", [("inspect", {"action": "read", "path": "gone.py"}), "There is no such file."]),
        ("Delete m.py", [("edit", {"action": "delete", "path": "m.py"}), "That is turned off."]),
        ("Add notes", [("edit", {"action": "create", "path": "a.md", "content": "a"}), "Added."]),
    ],
)
def test_a_fair_answer_is_not_nudged(looping, seen, task, replies):
    assert looping(*replies, tests="pytest").run(task).text == replies[-1] and not nudges(seen)


def test_a_model_is_not_pushed_on_after_a_denial(looping, seen):
    loop = looping(FIX, "Understood.", mode="manual")
    assert loop.run(f"The user denied {loop.run('Fix m.py').waiting}.", origin="note").text == "Understood."
    assert not nudges(seen)


@pytest.mark.parametrize("forbids", ["running", None])
def test_tests_that_may_be_forbidden_are_neither_run_nor_ordered(looping, model, forbids):
    model.answers["forbids"] = forbids
    outcome = looping(FIX, "The tests pass.", tests="python check.py").run("Fix m.py, und führe nichts aus.")
    assert outcome.status == "done" and "Not verified" in outcome.reason and len(model.prompts) == 2


def test_tests_that_the_model_forgot_are_run_and_it_hears_only_of_a_failure(looping, model):
    model.answers["forbids"] = "nothing"
    outcome = looping(CREATE, "All pass.", FIX, "Fixed.", tests="python check.py").run("Fix m.py")
    assert (outcome.text, outcome.reason, outcome.verified) == ("Fixed.", "", True)
    assert "still broken" in model.said(2) and len(model.prompts) == 4


def test_another_commands_success_clears_no_failure(looping):
    version = ("command", {"action": "run", "command": "python --version"})
    assert "`python check.py` FAILED" in looping(TEST, version, "All tests pass.").run("Test it").reason


@pytest.mark.parametrize(("kind", "runs"), [("write", True), ("answer", False), (None, False)])
def test_a_quoted_call_runs_only_if_work_was_asked_for(looping, project, model, kind, runs):
    model.answers["asks_to"] = kind
    looping(f"```json\n{json.dumps(FIX[1])}\n```").run("m.py")
    assert (project["m.py"] == b"x = 2\n") is runs


def test_a_model_that_says_nothing_is_not_done(looping):
    assert looping(*[""] * 9).run("Hello").status == "stalled"


def test_a_printed_call_enters_the_history_as_a_real_one(looping, project, model):
    looping("</tool_call>" + json.dumps({"name": "workspace_edit", "arguments": CREATE[1]})).run("Add a.py")
    assert "a.py" in project and model.prompts[1]["messages"][-2]["tool_calls"] and "tool_call>" not in model.said(1)


@pytest.mark.parametrize(
    "broken",
    [
        ("edit", '{"action": "create", "path": a.py}'),
        '<tool_call>{"name": "workspace_edit", "arguments": {"action": create}}',
        Raw({"error": {"message": "Failed to parse tool call arguments as JSON"}}, 500),
    ],
)
def test_a_broken_call_with_code_is_asked_for_once_more_and_never_under_a_schema(looping, project, model, broken):
    looping(broken, json.dumps({"name": "workspace_edit", "arguments": CREATE[1]})).run("Add a.py")
    assert ["response_format" in prompt for prompt in model.prompts] == [False, False, False]
    assert "a.py" in project and "could not be read" not in model.said()


def test_a_broken_call_without_code_is_held_to_its_actions_schema(looping, model):
    again = json.dumps({"name": "workspace_inspect", "arguments": READ[1]})
    looping(("inspect", '{"action": "read", "path": m.py}'), again).run("Look")
    schema = model.prompts[1]["response_format"]["json_schema"]["schema"]["properties"]["arguments"]
    assert schema["required"] == list(schema["properties"]) == ["action", "path"] and "x = 1" in model.said()


def test_a_server_without_schemas_gets_the_refusal_instead(looping, model):
    assert looping(("edit", "{oops"), Raw({"error": "no such format"}, 400)).run("Go").status == "done"
    assert "INVALID_INPUT" in model.said(2)


def test_a_call_cut_off_by_the_output_limit_never_runs(looping, project, seen):
    call = {"index": 0, "function": {"name": "workspace_edit", "arguments": json.dumps(CREATE[1])[:-4]}}
    looping(scripted.events({"tool_calls": [call]}, finish="length")).run("Go")
    assert "a.py" not in project and nudges(seen) == ["cut_off"]


def test_a_runaway_reply_runs_only_its_first_whole_calls(looping, project, model):
    calls = ({"name": "workspace_edit", "arguments": CREATE[1] | {"path": f"{n}.txt"}} for n in range(90))
    text = "".join(f"<tool_call>{json.dumps(call)}</tool_call>" for call in calls)
    looping(scripted.events({"content": text[:-30]}, finish="length")).run("Go")
    assert "11.txt" in project and "12.txt" not in project and model.said().count("Not run") == 1


def test_a_failed_check_goes_back_before_any_nudge(looping, model):
    outcome = looping("All tests pass.", FIX, "Fixed.", check=Check("python check.py")).run("Fix it")
    assert (outcome.text, outcome.reason, outcome.verified) == ("Fixed.", "", True)
    assert "still broken" in model.said(1)


def test_repairs_are_bounded(looping, model):
    outcome = looping(check=Check("python check.py", repairs=1)).run("Fix it")
    assert outcome.status == "failed" and "still broken" in outcome.reason and len(model.prompts) == 2


def test_a_check_that_may_not_run_fails_at_once(looping, model):
    outcome = looping(check=Check("python check.py"), allowed_executables="node").run("Fix it")
    assert outcome.status == "failed" and "NOT_ALLOWED" in outcome.reason and len(model.prompts) == 1


def test_a_check_is_gated(looping):
    assert looping(check=Check("python check.py"), mode="manual").run("Fix it").waiting.startswith("approval_")


def test_a_check_that_outlasts_the_reply_is_waited_for(looping, project):
    project["slow.py"] = "import time\nprint('early clue', flush=True)\ntime.sleep(1.5)\nraise SystemExit(3)\n"
    outcome = looping(check=Check("python slow.py", repairs=0), reply_seconds=1).run("Fix it")
    assert outcome.status == "failed" and "early clue" in outcome.reason and "exit 3" in outcome.reason.lower()


def test_small_files_that_a_request_names_are_read_first(looping, project, model):
    project["big.py"], project[".env"], project["a.key"] = "y = 2\n" * 2000, "hunter2", "hunter2"
    loop = looping(FIX, TEST, "Fixed.", "Nothing more.")
    loop.root = project.root
    loop.run("Fix m.py, which big.py imports. See .env, a.key and absent.py.")
    assert "x = 1" in model.said(0) and "y = 2" not in model.said(0) and "hunter2" not in model.said(0)
    loop.run("What else is wrong in m.py?")
    assert model.said().count("x = 1") == 1


def test_a_model_that_was_sent_back_for_a_call_must_make_one(looping, model):
    held = json.dumps({"name": "workspace_plan", "arguments": {"action": "propose", "steps": ["Fix it"]}})
    assert looping(FIX, "Shall I go on?", held, mode="plan").run("Fix m.py").status == "waiting"
    formats = [json.dumps(prompt.get("response_format")) for prompt in model.prompts]
    assert formats[:2] == ["null", "null"] and "workspace_plan" in formats[2] and "workspace_edit" not in formats[2]


def test_a_server_that_takes_no_schema_is_asked_without_one(looping):
    propose = ("plan", {"action": "propose", "steps": ["Fix it"]})
    assert looping(FIX, "May I?", Raw({"error": "no grammars here"}, 400), propose, mode="plan").run("Fix m.py").waiting


def test_a_model_that_only_talks_picks_an_action_and_is_held_to_it(looping, model):
    model.answers["asks_to"] = "operate"
    call = json.dumps({"name": "workspace_command", "arguments": TEST[1]})
    looping("```sh\npython check.py\n```", '{"next": "workspace_command run"}', call).run("Run check.py")
    schema = model.prompts[2]["response_format"]["json_schema"]["schema"]["properties"]["arguments"]
    assert schema["required"] == ["action", "command"]
    assert "still broken" in model.said()


def test_code_in_a_reply_is_sent_back_to_be_written_where_there_is_no_guided_work(looping, model, project):
    model.answers["asks_to"] = "write"
    looping("```python\na = 1\n```", CREATE, guided="off").run("Create a.py")
    assert "changes no file" in model.said(1) and "a.py" in project


def test_a_syntax_error_that_is_left_is_sent_back_and_then_reported(looping, seen):
    broken = ("edit", {"action": "create", "path": "a.py", "content": "def (\n"})
    outcome = looping(broken, "All done.", "All done.").run("Create a.py")
    assert nudges(seen) == ["flawed"] and "syntax error in a.py" in outcome.reason


def test_a_claim_to_have_acted_without_any_call_is_contradicted(looping, model):
    model.answers["asks_to"] = "operate"
    outcome = looping(*["I ran:\n```sh\ngit revert\n```"] * 9).run("Roll that back")
    choices = model.prompts[1]["response_format"]["json_schema"]["schema"]["properties"]["next"]["enum"]
    assert "nothing was done" in outcome.reason
    assert "workspace_edit rollback" in choices and "workspace_edit apply" not in choices
