"""The command and what it records, on the offline tasks. These runs are never model results."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from agentic_workspace.apps.live import drivers, modes, report, suites
from agentic_workspace.apps.live.meter import Meter, ModelRequest
from agentic_workspace.apps.live.recorder import Recorder
from agentic_workspace.apps.live.results import Results
from agentic_workspace.apps.live.scenarios.base import Scenario
from agentic_workspace.apps.live.stage import Exercise
from agentic_workspace.base.settings import Settings, Source, config_file
from agentic_workspace.cli import live
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, Model, ModelServer, Usage
from tests.apps.live import support
from tests.scripted import Raw, ScriptedModel, Silence, events
from tests.support import needs

pytestmark = needs("git")

QUICK = suites.load("quick", "tuning", None)
QUESTION, RIGHT_ANSWER = "library/loan-period", "21 days."


def invoke(model, folder, *words):
    given = ["--url", model.url, "--out", str(folder / "out"), "--cache", str(folder / "cache"), *words]
    return CliRunner().invoke(live.command, given, catch_exceptions=False)


def saved(folder):
    return Results(folder / "out").latest()["scripted"]


def asking(*messages):
    def play(stage, user):
        stage.exercise = Exercise("answer.txt")
        for message in messages:
            user.say(message)
        return {}

    return Scenario("Ask", play)


def test_the_command_offers_every_driver():
    assert set(live.DRIVERS) == set(drivers.DRIVERS)


def test_a_result_and_its_whole_transcript_are_saved(model, tmp_path):
    model.replies = [RIGHT_ANSWER]
    done = invoke(model, tmp_path, "--name", QUESTION, "--driver", "bare")
    assert done.exit_code == 0, done.output
    (run,) = saved(tmp_path)
    assert run["kind"] == "question"
    assert run["measurements"]["prompt_tokens"] == model.count(model.prompts[0])
    (transcript,) = (tmp_path / "out").rglob("*.txt")
    assert model.said() in transcript.read_text(encoding="utf-8")
    assert RIGHT_ANSWER in transcript.read_text(encoding="utf-8")
    assert "| scripted | bare | 1 of 1 | 0 |" in (tmp_path / "out/report.md").read_text(encoding="utf-8")


def test_a_confident_wrong_answer_is_a_false_success(model, tmp_path):
    model.replies = ["It is 14 days, see library/loans.py:21."]
    assert invoke(model, tmp_path, "--name", QUESTION, "--driver", "bare").exit_code == 1
    assert saved(tmp_path)[0]["false_success"]


def test_resuming_plays_only_what_has_no_result_and_is_not_being_played(model, tmp_path):
    words = ["--kind", "question", "--driver", "bare", "--resume"]
    first, second, third = [name for name, task in QUICK.items() if task.kind == "question"]
    invoke(model, tmp_path, *words, "--first", "1")
    with Results(tmp_path / "out").claim("scripted", saved(tmp_path)[0] | {"scenario": second}):
        invoke(model, tmp_path, *words)
    assert len(model.prompts) == 2
    assert {run["scenario"] for run in saved(tmp_path)} == {first, third}


def test_two_models_stand_side_by_side(model, tmp_path):
    model.pages["/v1/models"] = {"data": [{"id": "one"}, {"id": "two"}]}
    model.replies = [RIGHT_ANSWER, "No idea."]
    done = invoke(model, tmp_path, "--model", "one,two", "--name", QUESTION, "--driver", "bare")
    assert "| one | bare | 1 of 1 |" in done.output
    assert "| two | bare | 0 of 1 |" in done.output


@pytest.mark.parametrize(
    "words",
    [["--name", "nothing"], ["--kind", "poem"], ["--set", "no_such_setting=1"], ["--kind", "bug", "--name", QUESTION]],
)
def test_a_wrong_choice_is_refused_before_the_model_is_asked(model, tmp_path, words):
    with pytest.raises(Refusal):
        invoke(model, tmp_path, *words)
    assert not model.requests


def test_replies_are_not_cached_for_scoring(model, tmp_path):
    assert invoke(model, tmp_path, "--part", "scoring", "--cache-replies").exit_code == 2


def test_the_cache_replays_each_repeat_of_a_prompt_and_asks_only_what_changed(model, tmp_path):
    model.replies = [f"```\n{word}\n```" for word in ("first", "second")]
    setup = {"cache": tmp_path, "cache_replies": True}
    support.play(asking("Same", "Same"), model, "bare", **setup)
    model.replies = ["```\nfresh\n```"]

    def play(stage, user):
        stage.exercise = Exercise("answer.txt")
        said = [user.say(message).text.strip("`\n") for message in ("Same", "Same", "Other")]
        return {"as expected": said == ["first", "second", "fresh"]}

    run = support.play(Scenario("Ask", play), model, "bare", **setup)
    assert run["passed"], run
    assert run["measurements"]["replayed"] == 2
    assert len(model.prompts) == 3


@pytest.mark.parametrize("driver", ["bare", "run"])
def test_the_time_limit_ends_a_task_and_hangs_up_on_the_model(driver):
    silence = Silence()
    with ScriptedModel([silence]) as model, pytest.MonkeyPatch.context() as patch:
        # The limit is reached as soon as the model has been asked, however slow this machine is.
        patch.setattr(threading.Timer, "run", lambda timer: silence.reached.wait(60) and timer.function(*timer.args))
        run = support.play(asking("Hello"), model, driver, settings={"guided": "off"})
        assert silence.hung_up.wait(30)
    assert run["checks"] == {"it ended in time": False}
    assert not run["false_success"]


def test_a_server_that_goes_away_gives_no_result(model, monkeypatch):
    monkeypatch.setattr("agentic_workspace.llm.server.RETRY_SECONDS", ())

    def play(stage, user):
        model.close()
        return asking("Hello").play(stage, user)

    with pytest.raises(Refusal, match="stopped answering"):
        support.play(Scenario("Ask", play), model, "bare")


def test_tokens_are_counted_from_llama_cpps_timings(model):
    chunk = {"choices": [{"delta": {"content": "```\nx\n```"}}]}
    chunk["timings"] = {"cache_n": 30, "prompt_n": 12, "predicted_n": 5}
    ending = events()
    model.replies = [Raw(f"data: {json.dumps(chunk)}\n\n{ending.body}", headers=ending.headers)]
    measured = support.play(asking("Hello"), model, "bare")["measurements"]
    assert (measured["prompt_tokens"], measured["cached_tokens"], measured["output_tokens"]) == (42, 30, 5)


def test_from_cold_a_shared_start_is_read_once():
    prompts = ("a" * 100, "a" * 100 + "b" * 50, "c" * 20)
    meter = Meter(print, requests=[ModelRequest(prompt, Usage(len(prompt))) for prompt in prompts])
    assert meter.tokens()["cold_tokens"] == 170


def test_times_are_compared_on_the_tasks_that_both_passed():
    def run(task, driver, passed, seconds):
        setup = {"scenario": task, "driver": driver, "profile": "standard", "context": 8192}
        return setup | {"passed": passed, "measurements": {"seconds": seconds}}

    runs = [
        run("a", "run", True, 30),
        run("b", "run", True, 900),
        run("a", "bare", True, 20),
        run("b", "bare", False, 1),
    ]
    assert "1.50 times" in report.summary({"model": runs})


def mode_runs(**outcomes):
    """Each letter is a task that passed, failed honestly, or was a false success."""
    return [
        {"scenario": str(number), "driver": driver, "passed": letter == "p", "false_success": letter == "x"}
        | {"damage": [], "measurements": {"seconds": 10 if driver == "guided" else 5}}
        for driver, letters in outcomes.items()
        for number, letter in enumerate(letters)
    ]


@pytest.mark.parametrize(
    ("guided", "tools", "better"),
    [("ppx", "pff", "guided"), ("pf", "px", "guided"), ("pf", "fp", "tools"), ("fx", "ff", None), ("pp", "p", None)],
)
def test_the_better_mode(guided, tools, better):
    assert modes.better(mode_runs(guided=guided, tools=tools)) == better


def test_the_default_tries_both_modes_and_remembers_only_when_told(model, tmp_path):
    config_file.save("guided_models", ["scripted", "other"])
    model.replies = [RIGHT_ANSWER]
    invoke(model, tmp_path, "--name", QUESTION, "--driver", "tools")
    invoke(model, tmp_path, "--name", QUESTION, "--resume")
    assert {run["driver"]: run["passed"] for run in saved(tmp_path)} == {"guided": False, "tools": True}
    assert not Source().settings().tool_models

    invoke(model, tmp_path, "--name", QUESTION, "--resume", "--remember")
    assert Source().settings().tool_models == ("scripted",)
    assert Source().settings().guided_models == ("other",)


@pytest.mark.parametrize(
    ("name", "settings", "guided"),
    [
        ("Some-3B", Settings(), True),
        ("Some-3B", Settings(tool_models=("some-3b",)), False),
        ("Some-30B", Settings(tool_models=("some-3b",)), False),
        ("Some-30B", Settings(guided_models=("Some-30B",)), True),
    ],
)
def test_a_remembered_mode_outranks_the_size(name, settings, guided):
    assert Model(name).needs_guidance(settings) is guided


def test_a_reply_that_the_client_cuts_off_is_recorded_and_stops_the_server():
    hung_up = threading.Event()

    class Endless(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            event = b'data: {"choices": [{"delta": {"content": "Enough."}}]}\n\n'
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(event), event))
            self.connection.recv(1)
            self.close_connection = True
            hung_up.set()

    meter = Meter(lambda *said: None)
    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        model = Connection(ModelServer(f"http://127.0.0.1:{server.server_port}"), Model("endless"), Settings())
        with closing(Recorder(model, meter, None, threading.Event())) as recorder:
            recorder.model.complete([{"role": "user", "content": "Hello"}], enough=lambda text: True)
        assert hung_up.wait(30)
    assert not recorder.failure
    assert meter.transcript[-1][1].startswith("Enough.")
    assert meter.requests[0].usage.output_tokens > 0
