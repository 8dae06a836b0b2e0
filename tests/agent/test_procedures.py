"""Each kind of request, on real files, git and test runs. The model is scripted."""

import json
import re

import pytest

from agentic_workspace.agent import events
from agentic_workspace.agent.conversation import Conversation
from agentic_workspace.agent.guided import fairness, swaps
from agentic_workspace.features import boards, notes
from agentic_workspace.features.commands import jobs
from tests.agent.calc import CALC, FIXED, PADDING, RIGHT, TESTS, WRONG, block, commands
from tests.support import needs

TRIPLE = block("def triple(x):\n    return x * 3")
ONLY_HALF = TESTS.replace("double(5), 10", "half(2), 1")


@pytest.fixture
def repository(project, guided):
    project["calc.py"], project[".gitignore"] = FIXED, "__pycache__\n"
    project.commit_all()


def split(model, **routes):
    """Each keyword is a step's text, and gives its kind, its route and its condition."""
    model.answers["steps"] = [{"do": do, "kind": kind, "only_if": only_if} for do, (kind, _, only_if) in routes.items()]
    model.answers["asks_to"] = "write, operate"
    model.answers |= dict.fromkeys(("edit", "job"), lambda text: routes[text][1])


def example(model, expression, equals, prepare=""):
    model.answers["example"] = {"prepare": prepare, "expression": expression, "equals": equals}


def ended(seen):
    return [event.status for event in seen if isinstance(event, events.StepEnded)]


def test_a_question_is_shown_its_code_and_cited_by_us(guided, model, project):
    project["calc.py"] = CALC + PADDING
    outcome = guided("It adds 2.", kind="answer").run("what does double do")
    assert outcome.text == "It adds 2.\n\nSee calc.py:4 (double)."
    assert "return x + 2" in model.said()
    assert "tools" not in model.prompts[0]


@pytest.mark.parametrize("reply", ["It uses `KafkaProducer`.", "See queue.py.", "NOT FOUND"])
def test_an_answer_that_the_project_does_not_support_is_not_passed_on(guided, seen, reply):
    outcome = guided(reply, reply, kind="answer").run("which broker does double use")
    assert outcome.status == "failed"
    assert not [event for event in seen if isinstance(event, events.Text) and reply in event.text]


def test_a_question_about_the_history_runs_only_a_command_that_reads(guided, project, repository):
    guided(block("git tag v1", "bash"), kind="answer", route="git_history").run("what was the last release")
    assert not project.git("tag")


def test_a_look_that_prints_nothing_is_tried_once_more(guided, project, repository):
    replies = block("git log -- nowhere", "bash"), block("git log -1 --format=%H", "bash")
    outcome = guided(*replies, kind="answer", route="git_history").run("which commit are we on")
    assert project.git("rev-parse", "HEAD").strip() in outcome.text


@pytest.mark.parametrize("second", ["git stash list", "git stash list --oneline", "git log --wrong", "git tag v1"])
def test_silence_stays_the_answer_when_no_other_look_says_more(guided, project, repository, second):
    outcome = guided(block("git stash list", "bash"), block(second, "bash"), kind="operate").run("list my stashes")
    assert outcome.status == "done"
    assert "`git stash list`" in outcome.text
    assert not project.git("tag")


def test_the_changed_files_are_listed_whatever_the_model_says(guided, project, repository):
    project["calc.py"] = CALC
    assert "calc.py" in guided("Nothing.", kind="answer", route="review_changes").run("what did i change").text


def test_a_chore_is_retried_with_its_error_and_goes_no_further_than_asked(guided, model, project, repository):
    replies = block("git switch topic", "bash"), block("git switch -c topic && git push", "bash")
    outcome = guided(*replies, kind="operate").run("start a branch topic")
    assert outcome.verified
    assert project.git("branch", "--show-current").strip() == "topic"
    assert "invalid reference" in model.said()


@pytest.mark.parametrize("command", ["echo deployed", "echo 'x = 1' >> calc.py", "git switch missing"])
def test_a_chore_that_only_talks_edits_code_or_fails_is_not_done(guided, project, repository, command):
    assert guided(*[block(command, "bash")] * 2, kind="operate").run("deploy it").status == "failed"
    assert project["calc.py"] == FIXED


def test_a_commit_holds_the_files_that_were_picked_and_a_message_from_their_diff(guided, model, project, repository):
    project["calc.py"], project["notes.md"] = CALC, "Mine.\n"
    guided("Add two in double", kind="operate", route="commit", files=["calc.py"]).run("commit just calc")
    assert project.git("show", "--format=%s", "--name-only").split() == ["Add", "two", "in", "double", "calc.py"]
    assert "x + 2" in model.said()


@pytest.mark.parametrize(
    ("text", "message", "only_if", "committed"),
    [
        ("commit if the tests pass", "", "tests pass", ["calc.py", "test_calc.py"]),
        ("commit as 'Add tests'", "Add tests", "nothing", ["calc.py", "test_calc.py"]),
        ("commit only the tests", "", "nothing", ["test_calc.py"]),
        ("if the tests pass, commit only the test file", "", "tests pass", ["test_calc.py"]),
    ],
)
def test_a_condition_or_a_message_does_not_pick_the_files_of_a_commit(
    guided, model, project, repository, text, message, only_if, committed
):
    project["calc.py"], project["test_calc.py"] = FIXED + b"# Mine.\n", TESTS + "# Mine.\n"
    loop = guided("Add two comments", kind="operate", route="commit", files=["test_calc.py"])
    model.answers["commit"] = {"message": message, "only_if": only_if}
    loop.run(text)
    assert project.git("show", "--format=", "--name-only").split() == committed


@pytest.mark.parametrize(("wants", "is_asked"), [("description", False), ("review", True)])
def test_mistakes_are_asked_for_only_in_a_review(guided, model, project, repository, wants, is_asked):
    project["calc.py"] = CALC
    loop = guided("It adds.", kind="answer", route="review_changes")
    model.answers["wants"] = wants
    loop.run("my edits")
    assert ("mistake" in model.prompts[-1]["messages"][-1]["content"]) == is_asked


@pytest.mark.parametrize(("code", "statuses"), [(FIXED + b"# Mine.\n", ["done"] * 2), (CALC, ["failed", "skipped"])])
def test_a_condition_is_tested_in_code(guided, model, project, repository, seen, code, statuses):
    project["calc.py"] = code
    loop = guided("Save the work")
    split(model, test=("operate", "tests", "nothing"), save=("operate", "commit", "tests pass"))
    outcome = loop.run("test, and commit if green")
    assert ended(seen) == statuses
    assert outcome.status == statuses[0]
    assert project.git("rev-list", "--count", "HEAD").strip() == ("2" if outcome.status == "done" else "1")


def test_a_failed_step_skips_the_rest(guided, model, project, repository, seen):
    loop = guided(guided_attempts=1)
    split(model, triple=("write", "feature", "nothing"), save=("operate", "commit", "nothing"))
    assert loop.run("add triple, commit").status == "failed"
    assert ended(seen) == ["failed", "skipped"]


@pytest.mark.parametrize(("route", "words"), [("two_jobs", "and save"), ("feature", "and put it in the readme")])
def test_a_second_job_that_the_opening_question_missed_is_still_a_step(guided, model, project, seen, route, words):
    project["README.md"] = "# Calc\n"
    loop = guided(guided_attempts=1)
    split(model, triple=("write", "feature", "nothing"), save=("operate", "commit", "nothing"))
    model.answers |= {"asks_to": "write", "edit": lambda text: "feature" if text == "triple" else route}
    loop.run(f"add triple {words}")
    assert len(ended(seen)) == 2


def test_a_long_statement_that_was_taken_for_a_question_is_asked_about_again(guided, model, project):
    model.answers["message"] = "bug_report"
    outcome = guided(RIGHT, kind="answer").run("when i give it five then double() hands me back only seven")
    assert outcome.verified
    assert project["calc.py"] == FIXED


def test_a_pasted_traceback_is_reproduced_by_its_own_call(guided, model, project, repository):
    project["calc.py"] = FIXED + b"\n\ndef first(text):\n    return text[0]\n"
    request = (
        'File "C:\\shop\\app.py", line 3, in <module>\n    letter = first("")\n'
        'File "C:\\shop\\calc.py", line 14, in first\n    return text[0]\nIndexError: string index out of range'
    )
    outcome = guided(block("def first(text):\n    return text[:1]")).run(request)
    assert outcome.verified
    assert 'letter = first("")' in outcome.evidence[0]
    assert "example" not in json.dumps([question["response_format"] for question in model.questions])


def test_an_example_that_prints_its_value_is_judged_by_that_value(guided, model, repository):
    example(model, "print(triple(2))", "6")
    assert guided(TRIPLE, kind="write", route="feature").run("add triple").verified


def test_a_crash_in_the_set_up_of_a_made_up_example_proves_no_fix(guided, model, repository):
    example(model, "y", "4", prepare="y = half(None)")
    outcome = guided(block("def half(x):\n    return (x or 8) / 2")).run("half() rounds wrongly")
    assert not outcome.verified


def test_code_that_meets_only_one_of_the_users_two_examples_is_not_kept(guided, model, project, repository):
    def form(text):
        call, value = ("triple(5)", "15") if "example for triple(5)" in text else ("triple(2)", "6")
        return {"prepare": "", "expression": call, "equals": value}

    model.answers["example"] = form
    loop = guided(block("def triple(x):\n    return x + 4"), TRIPLE, kind="write", route="feature")
    assert loop.run("add triple: triple(2) is 6 and triple(5) is 15").verified
    assert b"x * 3" in project["calc.py"]


def test_a_wish_that_was_taken_for_a_bug_becomes_the_edit_that_it_is(guided, model, project, repository):
    model.answers |= {"about": "addition", "rename": {"old": "half", "new": "halve"}}
    assert guided(kind="repair", route="rename").run("half should be called halve").verified
    assert b"def halve" in project["calc.py"]


def test_a_forgotten_import_of_the_standard_library_is_added(guided, model, project, repository):
    example(model, "root(9)", "3")
    reply = block("def root(string):\n    return math.sqrt(string.real)")
    assert guided(reply, kind="write", route="feature").run("add root").verified
    assert re.findall(r"import \w+", project["calc.py"].decode()) == ["import math"]


def test_no_test_is_written_for_a_function_that_is_not_there(guided, model, repository):
    assert guided(kind="write", route="test").run("write a test for double_all").status == "failed"
    assert not model.prompts


def test_the_code_below_a_comment_with_examples_is_no_doctest():
    old = "/*\n  >>> double(2)\n  4\n  */\nconst double = (x) => x + 2\n"
    assert not fairness.of_source(old, old.replace("x + 2", "x * 2"), is_check=False)
    assert fairness.of_source(old, old.replace("4", "5"), is_check=False)


def test_a_step_that_only_the_split_takes_for_an_edit_writes_nothing(guided, model, project, repository):
    loop = guided(TRIPLE)
    split(model, test=("operate", "tests", "nothing"), tally=("write", "feature", "nothing"))
    model.answers |= {"asks_to": lambda text: "answer" if text == "tally" else "operate", "job": "tests"}
    assert loop.run("test, and the tally?").status == "done"
    assert project["calc.py"] == FIXED


def parts(model, *listed):
    model.answers["steps"] = [{"do": do, "kind": kind, "only_if": only_if} for do, kind, only_if in listed]


def titles(seen):
    return next(event.titles for event in seen if isinstance(event, events.StepsListed))


def test_a_remark_that_the_split_takes_for_a_job_holds_nothing_up(guided, model, repository, seen):
    loop = guided()
    parts(model, ("it is mended", "repair", "nothing"), ("test", "operate", "nothing"), ("notes", "operate", "nothing"))
    model.answers["asks_to"] = lambda text: "small_talk" if text == "it is mended" else "operate, operate"
    model.answers["job"] = {"test": "tests", "notes": "memory_read"}.get
    loop.run("it is mended. test, notes")
    assert titles(seen) == ("test", "notes")


def test_quoted_words_are_no_job_and_the_sentence_around_them_is(guided, model, project, repository, seen):
    board = 'Put "write a.txt" and "write b.txt" on a board.'
    loop = guided()
    parts(model, ("Test", "operate", "nothing"), *((f"write {name}.txt", "write", "nothing") for name in "ab"))
    model.answers |= {
        "asks_to": "operate, write",
        "edit": "new_file",
        "job": {"Test": "tests", board: "todo_create"}.get,
    }
    loop.run(f"Test. {board}")
    assert titles(seen) == ("Test", board)
    assert not (project.root / "a.txt").exists()


def test_a_first_step_that_runs_the_tests_does_not_depend_on_them(guided, model, project, repository, seen):
    project["calc.py"] = CALC
    loop = guided(block("python -m unittest", "bash"), route="shell_command", kind="operate, operate")
    parts(model, ("run `python -m unittest`", "operate", "tests pass"), ("commit it", "operate", "tests pass"))
    loop.run("run `python -m unittest`, and commit it if that passes")
    assert ended(seen) == ["failed", "skipped"]


def test_a_plain_commit_gets_its_message_from_the_diff_whatever_the_model_calls_it(guided, project, repository):
    project["calc.py"] = CALC
    guided("Add two in double", kind="operate", route="shell_command").run("commit my change with git")
    assert project.git("log", "-1", "--format=%s").strip() == "Add two in double"


def test_tests_that_are_named_by_their_subject_are_the_only_ones_run(guided, model, project, repository):
    project["test_export.py"] = ONLY_HALF
    reply = block("python -m unittest test_export", "bash")
    outcome = guided(reply, kind="operate", route="tests").run("run the export tests")
    assert "Test files: test_export.py" in model.said()
    assert "unittest test_export" in outcome.text


def test_a_bug_that_points_at_no_code_keeps_no_edit_that_fails_its_example(guided, model, project, repository):
    project["calc.py"] = before = FIXED + b'\n\ndef keep(x):\n    """As much."""\n' + PADDING.encode()
    model.answers["about"] = "behaviour"
    example(model, "double(3)", "7")
    harmless = block("def double(x):\n    return 2 * x")
    assert guided(harmless, harmless).run("twice as much looks off").status == "failed"
    assert project["calc.py"] == before


def test_a_question_is_routed_by_one_typed_question(guided, model):
    guided("It adds 2.", kind="answer").run("what does double do")
    assert len(model.questions) == 1


def test_work_that_pauses_at_every_call_ends_as_it_would_have_and_asks_nothing_twice(
    guided, model, project, repository, seen
):
    example(model, "triple(2)", "6")
    loop = guided(TRIPLE, "Add triple", mode="manual")
    split(model, triple=("write", "feature", "nothing"), save=("operate", "commit", "nothing"))
    outcome, pauses = loop.run("add triple, commit"), 0
    while outcome.waiting:
        project.cli("accept", outcome.waiting)
        answers, replies, pauses = model.answers, model.replies, pauses + 1
        loop = guided(*replies, mode="manual")
        model.answers = answers
        loop.conversation = Conversation("", events.replay(seen))
        outcome = loop.run("Accepted.", origin="note")
    assert outcome.verified
    assert pauses == 6  # The tests, the example, the edit, the example, the tests and the commit.
    assert len(model.prompts) == 2
    assert "def triple" in project.git("show", "HEAD:calc.py")


def test_a_replay_that_goes_astray_stops_and_changes_nothing(guided, project):
    loop = guided(RIGHT, mode="plan")
    project.cli("accept", loop.run("Fix it").waiting)
    note = loop.conversation.messages.pop()
    journal = json.loads(note.progress)
    journal["records"][1]["digest"] = "another"
    loop.add(events.Message("note", note.text, progress=json.dumps(journal)))
    assert "STALE" in loop.run("Accepted.", origin="note").reason
    assert project["calc.py"] == CALC.encode()


def test_an_unclear_request_is_asked_about_and_changes_nothing(guided, model, seen):
    assert guided(RIGHT, kind="unclear").run("the other one").status == "failed"
    assert not model.prompts
    assert not commands(seen)


def test_a_journal_of_the_last_release_starts_its_request_again(guided, project):
    loop = guided(RIGHT)
    loop.begin("Fix it")
    old = json.dumps({"request": "Fix it", "fixing": True, "began": True})
    loop.add(events.Message("note", "Guided work is paused.", progress=old))
    assert loop.run().verified


def test_a_feature_goes_beside_its_pattern_is_exported_and_is_proved_by_an_example(guided, model, project):
    project["calc.py"] = '__all__ = ["double", "half"]\n\n\n' + FIXED.decode().partition("\n\n\n")[2] + PADDING
    example(model, "triple(2)", "6", "from wrong import triple")
    outcome = guided(TRIPLE, kind="write").run("add triple like double, triple(2) is 6")
    text = project["calc.py"].decode()
    assert outcome.verified
    assert text.index("def double") < text.index("def triple") < text.index("def half")
    assert '"triple"' in text


def test_a_new_method_gets_the_shortcut_that_its_siblings_have(guided, model, project):
    methods = "".join(f"    def {name}(self):\n        return 1\n\n" for name in ("one", "two"))
    shortcuts = "".join(f"\n\ndef {name}():\n    return default.{name}()\n" for name in ("one", "two"))
    project["box.py"] = f"class Box:\n{methods}\ndefault = Box()\n{shortcuts}"
    example(model, "box.scaled(2, by=3)", "6")
    method = block("class Box:\n    def scaled(self, x, *, by=1):\n        return x * by")
    assert guided(method, kind="write").run("add Box.scaled to box.py").verified


def test_a_new_function_is_registered_where_its_siblings_are(guided, project):
    project["calc.py"] = FIXED + b'\n\nTABLE = {"double": double, "half": half}\n'
    table = block('TABLE = {"double": double, "half": half, "triple": triple}')
    guided(TRIPLE, table, kind="write").run("add triple")
    assert b'"triple": triple' in project["calc.py"]


def test_tests_that_passed_before_verify_nothing(guided, project):
    project["calc.py"] = FIXED
    outcome = guided(TRIPLE, kind="write").run("add triple")
    assert (outcome.status, outcome.verified) == ("done", False)
    assert "nothing broke" in outcome.reason


def test_a_draft_that_fails_the_users_example_is_dropped_and_the_next_starts_afresh(guided, model, project):
    project["calc.py"] = FIXED
    example(model, "triple(2)", "6")
    assert guided(TRIPLE.replace("* 3", "+ 3"), TRIPLE, kind="write").run("add triple: 2 gives 6").verified
    assert b"+ 3" not in project["calc.py"]


def test_working_code_is_not_lost_to_an_example_that_the_model_made_up(guided, model, project):
    project["calc.py"] = FIXED
    example(model, "triple(2)", "7")
    outcome = guided(TRIPLE, TRIPLE, kind="write").run("add triple")
    assert (outcome.status, outcome.verified) == ("done", False)
    assert b"x * 3" in project["calc.py"]


@needs("node")
def test_a_javascript_bug_is_reproduced_from_the_users_words(guided, model, project):
    project["index.js"] = "function pad(text) {\n  return text;\n}\n\nmodule.exports = { pad };\n"
    example(model, 'pad("a")', '"_a"', 'const { pad } = require("pad-it")')
    project["calc.py"] = FIXED
    outcome = guided(block('function pad(text) {\n  return "_" + text;\n}', "js")).run("pad('a') should be '_a'")
    assert outcome.verified
    assert "it gave 'a'" in model.said()


def test_a_bug_in_words_is_fixed_beside_an_unrelated_failure(guided, model, project):
    project["test_calc.py"] = ONLY_HALF.replace("test_double", "test_db").replace("half(2), 1", "1, 2")
    example(model, "double(5)", "10")
    assert guided(WRONG, RIGHT, RIGHT).run("double(5) gives 7 instead of 10").verified
    assert project["calc.py"] == FIXED


def test_an_example_leaves_no_file_behind(guided, model, project):
    project["test_calc.py"] = ONLY_HALF
    example(model, "double(5)", "10", "open('scratch.txt', 'w').close()")
    assert guided(*[RIGHT] * 2).run("double(5) gives 7 instead of 10").verified
    assert "scratch.txt" not in project


def test_a_crash_is_reproduced_even_if_the_model_gives_the_error_as_the_value(guided, model, project):
    project["calc.py"] = FIXED + b"\n\ndef mean(xs):\n    return sum(xs) / len(xs)\n"
    example(model, "mean([])", "ZeroDivisionError: division by zero")
    assert guided(block("def mean(xs):\n    return sum(xs) / len(xs) if xs else 0")).run("mean() crashes").verified


def test_no_code_is_guessed_at_for_a_bug_that_is_neither_shown_nor_placed(guided, model, project):
    project["calc.py"] = before = FIXED + PADDING.encode()
    model.answers["about"] = "behaviour"
    assert guided(WRONG).run("twice as much is sometimes off, even when unused").status == "failed"
    assert project["calc.py"] == before


def test_a_swap_fixes_a_bug_with_no_code_from_the_model(guided, model, project):
    project["calc.py"] = FIXED.replace(b"x * 2", b"x * 3") + PADDING.encode()
    assert guided().run("The tests fail.").verified
    assert project["calc.py"] == FIXED + PADDING.encode()
    assert not model.prompts


def test_swaps_leave_strings_and_comments_alone():
    assert list(swaps.versions('if a < "b + 1":  # x - y')) == ['if a <= "b + 1":  # x - y', 'if a > "b + 1":  # x - y']


def test_a_fix_that_special_cases_the_test_is_dropped(guided, project):
    cheat = block("def double(x):\n    if x == 5:\n        return 10\n    return x + 2")
    assert guided(cheat, guided_attempts=1).run("Fix it").status == "failed"
    assert project["calc.py"] == CALC.encode()


def test_a_failure_that_does_not_repeat_changes_nothing(guided, project):
    project["calc.py"] = FIXED
    flaky = "import os; was = os.path.exists('warm'); open('warm', 'w').close(); assert was"
    project["test_calc.py"] = f"{TESTS}\n    def test_flaky(self):\n        {flaky}\n"
    assert "flaky" in guided(WRONG).run("The tests fail.").reason
    assert project["calc.py"] == FIXED


def test_a_wrong_new_test_is_dropped_and_never_bends_the_code(guided, project):
    project["calc.py"] = FIXED
    wrong, right = (block(f"def test_twice(self):\n    self.assertEqual(double(2), {n})") for n in (6, 4))
    assert guided(wrong, right, kind="write", route="test").run("write a test for double").verified
    assert project["calc.py"] == FIXED
    assert b"double(2), 4" in project["test_calc.py"]


def test_a_new_test_that_may_not_be_run_is_dropped_for_a_new_error(guided, project):
    wrong, right = (block(f"def test_twice(self):\n    self.assertEqual(double({n}), 4)") for n in ("two", 2))
    guided(wrong, right, kind="write", route="test", forbids="running", language_servers="on").run("test double")
    assert b"double(two)" not in project["test_calc.py"]
    assert b"double(2)" in project["test_calc.py"]


@pytest.mark.parametrize(
    ("request_", "route", "answers", "file", "wanted"),
    [
        ("half should be halve", "rename", {"rename": {"old": "half", "new": "halve"}}, "test_calc.py", "halve(4)"),
        ("move half to part.py", "move", {"move": {"what": "half", "to": "part.py"}}, "part.py", "def half"),
        ("release 1.3.0", "value", {"value": {"old": "1.2.0", "new": "1.3.0"}}, "version.py", '"1.3.0"'),
        ("document half", "docstring", {}, "calc.py", '"""Gives one half."""'),
        (
            "give half an unused mode argument",
            "parameter",
            {"parameter": {"name": "mode", "default": "None", "function_must": "only accept it"}},
            "calc.py",
            "def half(x, mode=None)",
        ),
    ],
)
def test_a_mechanical_change_is_made_by_us(guided, model, project, request_, route, answers, file, wanted):
    project["calc.py"], project["version.py"] = FIXED, '__version__ = "1.2.0"\n'
    loop = guided("Gives one half.", kind="write", route=route)
    model.answers |= answers
    assert loop.run(request_).verified
    assert wanted in project[file].decode()


def test_a_follow_up_is_written_out_and_earlier_rules_reach_it(guided, model, project):
    loop = guided("It adds.", "It divides.", kind="answer")
    loop.run("Always say quince. what does double do")
    model.answers["in_full"] = "what does half do"
    assert "(half)" in loop.run("and half?").text
    assert "quince" in model.said()


def test_a_board_is_made_and_then_worked_through_with_the_notes(guided, model, project):
    loop = guided(block("heron", ""), files=["a.txt"])
    split(model, remember=("operate", "memory_save", "nothing"), listed=("operate", "todo_create", "nothing"))
    model.answers |= {"fact": "The name is heron.", "items": ["Write a.txt"]}
    loop.run("remember, and list")
    assert "heron" in notes.memory(project.store)
    assert "a.txt" not in project
    model.answers |= {"asks_to": lambda text: "write" if "a.txt" in text else "operate", "job": "todo_work"}
    model.answers["edit"] = "new_file"
    assert loop.run("do the open items").status == "done"
    assert "The name is heron." in model.said()
    assert not boards.recent(project.store, 1)[0].open_items()


def test_a_server_is_started_as_a_job_and_stopped(guided, model, project):
    project["serve.py"] = "import time\nprint('ready', flush=True)\ntime.sleep(60)\n"
    loop = guided(kind="operate", route="server_start")
    assert loop.run("start `python serve.py` and wait for `ready`").verified
    model.answers["job"] = "server_stop"
    assert loop.run("stop it").verified
    assert not jobs.running(project.store)


FIX = ("edit", {"action": "replace", "path": "calc.py", "search": "x + 2", "replace": "x * 2"})
BEND = ("edit", {"action": "replace", "path": "test_calc.py", "search": "(5), 10", "replace": "(5), 7"})
TEST = ("command", {"action": "run", "command": "python -m unittest"})
ONE_TEST = ("command", {"action": "run", "command": "python -m unittest test_calc.Calc.test_half"})
SPOIL = ("edit", FIX[1] | {"replace": "x * 3"})


@pytest.mark.parametrize(
    ("calls", "status"), [((FIX, TEST), "done"), ((TEST, BEND, TEST), "done"), ((SPOIL, ONE_TEST), "failed")]
)
def test_the_tool_loop_verifies_nothing_by_green_bent_or_unrelated_tests(guided, calls, status):
    outcome = guided(*calls, guided="off", tests="python -m unittest").run("Fix it")
    assert (outcome.status, outcome.verified) == (status, False)
    assert outcome.reason


def test_the_tool_loop_gets_a_head_start_and_lists_a_rare_tool_once_it_is_asked_for(guided, model, project, seen):
    loop = guided(("inspect", {"action": "help", "query": "notes"}), guided="off")
    loop.root = project.root
    loop.run("what does double do")
    listed = [[tool["function"]["name"] for tool in prompt["tools"]] for prompt in model.prompts]
    assert ["workspace_notes" in names for names in listed] == [False, True]
    assert "calc.py:4-6 double" in model.said(0)
    assert not commands(seen)
