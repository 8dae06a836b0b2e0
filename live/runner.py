"""Plays one scenario once."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentic_workspace import tools
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.settings import Source
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import jobs
from agentic_workspace.llm import Connection, Unreachable
from live.drivers import DRIVERS, Driver
from live.meter import Meter
from live.scenarios.base import Scenario
from live.stage import Stage

MAX_JOBS = 100


@dataclass
class Player:
    """The user of a scenario. The chat opens at the first message, when the folder is ready."""

    open_chat: Callable[[], Driver]
    stage: Stage
    meter: Meter
    rounds: int
    chat: Driver | None = None
    seconds: float = 0.0
    """Spent waiting for the model and its tools, so not on setting up or on the checks."""

    def say(self, text: str) -> None:
        started = time.monotonic()
        try:
            self._say(text)
        finally:
            self.seconds += time.monotonic() - started

    def _say(self, text: str) -> None:
        self.meter.heard("user", text)
        self.chat = self.chat or self.open_chat()
        decided = slash.handle(text, Session(tools.load(), Source(self.stage.root)), via="live")
        if decided:
            self.meter.heard("told", decided.told or decided.shown)
        try:
            self.chat.turn(decided.told if decided else text, self.rounds - self.meter.rounds, decision=bool(decided))
        except Unreachable:
            raise
        except Refusal as failure:
            self.meter.heard("stop", str(failure))  # An overflow or a garbled call ends the turn, as in a host.

    def new_chat(self) -> None:
        self.chat = None


def play(
    scenario: Scenario,
    model: Connection,
    driver: str,
    profile: str,
    show: Callable[[str, str], None],
    extra: dict[str, str] | None = None,
) -> dict[str, Any]:
    """`extra` holds further settings."""
    meter = Meter(show)
    settings = {"permission_mode": scenario.mode, "tool_profile": profile, "client_dialogs": False}
    # No scenario may reach the web, or a model server other than the one under test.
    settings |= {"web_search_provider": "searxng", "searxng_url": "", "web_allowed_domains": "scenario.invalid"}
    settings |= {"model_url": model.server.url, "model": model.model.id} | (extra or {})
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base,
        Stage(Path(base), settings, own_home=driver != "installed") as stage,
    ):
        user = Player(lambda: DRIVERS[driver](model, stage, meter), stage, meter, scenario.rounds)
        try:
            checks = scenario.play(stage, user)
        finally:
            entries = stage.journal()
            _end_jobs(stage)
        transcript = [[who, portable(text, stage.root.parent)] for who, text in meter.transcript]
    measurements = {
        "rounds": meter.rounds,
        "calls": meter.calls,
        "invalid_calls": sum(who == "result" and "INVALID_INPUT: " in text[:60] for who, text in transcript),
        "repairs": sum(bool(entry.repairs) for entry in entries),
        "rescues": meter.rescues,
        "peak_prompt_tokens": meter.peak_prompt_tokens,
        "prompt_tokens": meter.prompt_tokens,
        "output_tokens": meter.output_tokens,
        "seconds": round(user.seconds),
    }
    setup = {"driver": driver, "profile": "" if driver == "bare" else profile, "context": model.context}
    return setup | {
        "passed": all(checks.values()),
        "checks": checks,
        "measurements": measurements,
        "transcript": transcript,
    }


def portable(text: str, scratch: Path) -> str:
    """Results are published, so they tell nothing of where this machine keeps things."""
    text = text.replace(f"{scratch}{os.sep}", "/").replace(str(scratch), "/")
    for folder in sorted(filter(os.path.isabs, os.get_exec_path()), key=len, reverse=True):
        text = text.replace(os.path.join(folder, ""), "")
    return text.replace(str(Path.home()), "~")


def _end_jobs(stage: Stage) -> None:
    """Jobs outlive their server, so one that the model left running would outlive the harness."""
    session = Session(tools.load(), Source(stage.root))
    for job in jobs.recent(stage.store, MAX_JOBS):
        session.call("command", {"action": "cancel", "job_id": job.id})
