"""The ways to put a model in front of a task."""

import io
import json
import threading
from contextlib import redirect_stdout
from typing import Any, Protocol

from agentic_workspace.agent import events
from agentic_workspace.agent.subagents import runs
from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.apps.live.bare import Bare
from agentic_workspace.apps.live.meter import Meter, ModelRequest
from agentic_workspace.apps.live.scenarios.base import Ending
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.apps.terminal.batch import Batch
from agentic_workspace.base.settings import Source, config_file, home
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, Usage, tool_specs

TURN_SECONDS = 3600
POLL_SECONDS = 0.5
MAX_RUNS = 20


class Driver(Protocol):
    """One conversation."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None: ...

    def turn(self, text: str, rounds: int, *, decision: bool) -> Ending:
        """Lets the model work until it stops, for `rounds` replies at most."""

    def cancel(self) -> None:
        """Called from another thread when the time is up."""


class Plain:
    """A host such as LM Studio: the tools, and their results as escaped JSON. No instructions and no rescue."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        self.model, self.stage, self.meter = model, stage, meter
        self.messages: list[dict[str, Any]] = []
        self.cancelled = threading.Event()
        self._seen_runs: set[str] = set()
        stage.connect()

    def turn(self, text: str, rounds: int, *, decision: bool) -> Ending:
        self.messages.append({"role": "user", "content": text})
        try:
            for _ in range(rounds):
                if not self._round():
                    return Ending(self.messages[-1]["content"])
            return Ending(reason="It ran out of rounds.", exit_code=1)
        finally:
            self._await_runs()

    def cancel(self) -> None:
        self.cancelled.set()

    def _round(self) -> bool:
        """Whether the model made a call."""
        answer = self.model.complete(self.messages, tools=tool_specs(self.stage.listing()), cancelled=self.cancelled)
        self.messages.append(answer.message())
        for call in answer.calls:
            self.meter.heard("call", f"{call.name} {call.arguments}")
            reply = self.stage.call(call.name, call.arguments)
            self.meter.heard("result", reply.text)
            escaped = json.dumps([{"type": "text", "text": reply.text}], ensure_ascii=False, separators=(",", ":"))
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": escaped})
        return bool(answer.calls)

    def _await_runs(self) -> None:
        """A host keeps its server running, so work that was handed over goes on."""
        store = self.stage.store
        while any(run.status == "running" for run in runs.recent(store, MAX_RUNS)):
            if self.cancelled.wait(POLL_SECONDS):
                break
        for run in runs.recent(store, MAX_RUNS):
            if run.id not in self._seen_runs:
                self._seen_runs.add(run.id)
                self.meter.saw_run(runs.Runs(store).logged(run.id))
                self.meter.heard("stop", f"{run.line()}\n{run.reason}")


class Run(Batch):
    """`agentic-workspace run`, with each later message sent by `--resume`."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        super().__init__("json")
        self.stage, self.meter = stage, meter
        self.limits = {"context_tokens": model.context, "max_output_tokens": model.settings.max_output_tokens}
        self._is_late = False

    def turn(self, text: str, rounds: int, *, decision: bool) -> Ending:
        source = Source(self.stage.root, self.stage.settings | self.limits)
        resume = self.chat.log.id if self.chat else None
        with redirect_stdout(io.StringIO()) as printed:
            self.run(source, Requirements(max_rounds=max(1, rounds)), "" if decision else text, resume, (), 0)
        result = json.loads(printed.getvalue())
        if result["status"] == "cancelled" and not self._is_late:
            raise KeyboardInterrupt  # `run` has taken the user's Ctrl-C, which is meant for the harness too.
        return Ending(result["text"], result["reason"], result["exitCode"], result.get("verified", False))

    def cancel(self) -> None:
        self._is_late = True
        if self.chat:
            self.chat.cancelled.set()

    def show(self, event: events.Event) -> None:
        self.meter.saw(event)


class Installed:
    """LM Studio's own chat API, with the server that `attach` registered.

    That server follows the user's config, so the config points at the scratch folder until the stage closes.
    LM Studio runs a whole turn by itself: `rounds` cannot bound it, and it reports one prompt size a turn.
    """

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        if model.server.kind != "lmstudio":
            raise Refusal("UNSUPPORTED", f"The installed driver needs LM Studio, and {model.server.url} is not it.")
        self.model, self.meter = model, meter
        self.thread: dict[str, str] = {}
        self.cancelled = threading.Event()
        stage.callback(config_file.save, "workspace", Source().stored("workspace"))
        config_file.save("workspace", str(stage.root))
        for key, value in stage.settings.items():
            stage.callback(config_file.remove, key, stage.root)
            config_file.save(key, value, stage.root)

    def turn(self, text: str, rounds: int, *, decision: bool) -> Ending:
        body = {"model": self.model.model.id, "input": text, "integrations": [f"mcp/{home.APP}"], **self.thread}
        answer = self.model.server.request("/api/v1/chat", body, TURN_SECONDS, self.cancelled)
        self.thread = {"previous_response_id": answer["response_id"]} if "response_id" in answer else {}
        said = ""
        for item in answer.get("output", []):
            if item.get("type") in ("tool_call", "message"):
                self.meter.requests.append(ModelRequest(usage=Usage(answer.get("stats", {}).get("input_tokens", 0))))
            if item.get("type") == "tool_call":
                self.meter.heard("call", f"{item.get('tool')} {json.dumps(item.get('arguments'))}")
                self.meter.heard("result", str(item.get("output", "")))
            elif item.get("type") == "message":
                said = item.get("content", "")
                self.meter.heard("model", said)
        return Ending(said)

    def cancel(self) -> None:
        self.cancelled.set()


DRIVERS: dict[str, type[Driver]] = {
    "run": Run,
    "guided": Run,
    "tools": Run,
    "bare": Bare,
    "plain": Plain,
    "installed": Installed,
}
SETTINGS = {"guided": {"guided": "on"}, "tools": {"guided": "off"}}
"""What sets these two drivers apart from `run`."""
