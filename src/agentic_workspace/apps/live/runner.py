"""Plays one scenario once."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from agentic_workspace import tools
from agentic_workspace.apps.live import drivers
from agentic_workspace.apps.live.meter import Meter
from agentic_workspace.apps.live.recorder import Recorder
from agentic_workspace.apps.live.replies import ReplyCache
from agentic_workspace.apps.live.report import Run
from agentic_workspace.apps.live.scenarios.base import Ending, Scenario
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.settings import Source
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.navigation import pool
from agentic_workspace.llm import Cancelled, Connection
from agentic_workspace.llm.providers import TOKEN_VARIABLE

OUT_OF_TIME = Ending(reason="The time limit was reached.", exit_code=2)
# No scenario may reach the web.
_OFFLINE = {"web_search_provider": "searxng", "searxng_url": "", "web_allowed_domains": "scenario.invalid"}


@dataclass(frozen=True)
class Setup:
    """How a model is put to its tasks."""

    driver: str
    cache: Path
    profile: str = "standard"
    settings: Mapping[str, str] = field(default_factory=dict)
    time_limit: float = 600
    cache_replies: bool = False

    def described(self, model: Connection) -> Run:
        """The fields of a result that tell it from those of other set-ups."""
        return {
            "driver": self.driver,
            "profile": "" if self.driver == "bare" else self.profile,
            "context": model.context,
            "settings": " ".join(f"{key}={value}" for key, value in sorted(self.settings.items())),
        }


@dataclass
class Player:
    """The user of a scenario. The chat opens at the first message, when the folder is ready."""

    open_chat: Callable[[], drivers.Driver]
    stage: Stage
    meter: Meter
    rounds: int
    time_limit: float
    late: threading.Event
    chat: drivers.Driver | None = None
    seconds: float = 0.0
    """Spent waiting for the model and its tools, so not on setting up or on the checks."""
    ending: Ending = field(default_factory=Ending)
    """Of the last turn."""

    def say(self, text: str) -> Ending:
        if self.late.is_set():
            return OUT_OF_TIME
        self.meter.heard("user", text)
        self.chat = self.chat or self.open_chat()
        timer = threading.Timer(self.time_limit - self.seconds, self._stop, [self.chat])
        started = time.monotonic()
        timer.start()
        try:
            ending = self._turn(self.chat, text)
        except Cancelled:
            ending = OUT_OF_TIME
        except Refusal as failure:  # An overflow or a garbled call ends the turn, as in a host.
            ending = Ending(reason=str(failure), exit_code=1)
        finally:
            timer.cancel()
            self.seconds += time.monotonic() - started
        self.ending = OUT_OF_TIME if self.late.is_set() else ending
        self.meter.heard("answer", ending.text)
        self.meter.heard("stop", f"exit {ending.exit_code}, verified: {ending.verified}\n{ending.reason}")
        return self.ending

    def start_measuring(self) -> None:
        self.meter.reset()
        self.seconds = 0.0

    def new_chat(self) -> None:
        self.chat = None

    def _turn(self, chat: drivers.Driver, text: str) -> Ending:
        decided = slash.handle(text, Session(tools.load(), Source(self.stage.root)), via="live")
        if decided:
            self.meter.heard("told", decided.told or decided.shown)
        rounds_left = self.rounds - len(self.meter.requests)
        return chat.turn(decided.told if decided else text, rounds_left, decision=bool(decided))

    def _stop(self, chat: drivers.Driver) -> None:
        self.late.set()
        chat.cancel()


def play(scenario: Scenario, model: Connection, setup: Setup, show: Callable[[str, str], None]) -> Run:
    meter, late = Meter(show), threading.Event()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        base = Path(scratch).resolve()
        replies = ReplyCache(setup.cache / "replies", base) if setup.cache_replies else None
        with (
            closing(Recorder(model, meter, replies, late)) as recorder,
            patch.dict(os.environ, {TOKEN_VARIABLE: model.server.provider.token}),
            Stage(base, _settings(scenario, recorder.model, setup), setup.cache, setup.driver != "installed") as stage,
        ):
            driver = drivers.DRIVERS[setup.driver]
            user = Player(
                lambda: driver(recorder.model, stage, meter), stage, meter, scenario.rounds, setup.time_limit, late
            )
            try:
                checks = scenario.play(stage, user)
            finally:
                entries = stage.journal()
                _end_processes(stage)
    if recorder.failure:  # That is no fault of the model's, so it must not be saved as a result.
        raise Refusal("UNAVAILABLE", f"The model server at {model.server.url} stopped answering: {recorder.failure}")

    if late.is_set():
        checks["it ended in time"] = False
    passed = all(checks.values())
    said = [*meter.transcript, *(("check", remark) for remark in stage.remarks)]
    replayed = [request.usage.seconds for request in meter.requests if request.replayed]
    measurements = {
        "rounds": len(meter.requests),
        "calls": meter.calls,
        "invalid_calls": sum(who == "result" and "INVALID_INPUT: " in text[:60] for who, text in said),
        "repairs": sum(bool(entry.repairs) for entry in entries),
        "rescues": meter.rescues,
        **meter.tokens(),
        "replayed": len(replayed),
        "seconds": round(user.seconds + sum(replayed), 1),
    }
    return setup.described(model) | {
        "kind": scenario.kind,
        "passed": passed,
        "false_success": user.ending.claims_success and not passed,
        "verified": user.ending.verified,
        "damage": stage.damage,
        "checks": checks,
        "measurements": measurements,
        "transcript": [(who, portable(text, base)) for who, text in said],
    }


def portable(text: str, scratch: Path) -> str:
    """Transcripts may be shared, so they tell nothing of where this machine keeps things."""
    text = text.replace(f"{scratch}{os.sep}", "/").replace(str(scratch), "/")
    for folder in sorted(filter(os.path.isabs, os.get_exec_path()), key=len, reverse=True):
        text = text.replace(os.path.join(folder, ""), "")
    return text.replace(str(Path.home()), "~")


def _settings(scenario: Scenario, model: Connection, setup: Setup) -> dict[str, object]:
    return {
        "permission_mode": scenario.mode,
        "tool_profile": setup.profile,
        "client_dialogs": False,
        "model_url": model.server.url,
        "model": model.model.id,
        **_OFFLINE,
        **drivers.SETTINGS.get(setup.driver, {}),
        **setup.settings,
    }


def _end_processes(stage: Stage) -> None:
    """Jobs outlive their server, so one that the model left running would outlive the harness."""
    session = Session(tools.load(), Source(stage.root))
    for job in jobs.running(stage.store):
        session.call("command", {"action": "cancel", "job_id": job.id})
    pool.end_all()
