"""The ways to put a model in front of a task."""

import io
import json
import re
import textwrap
import time
from contextlib import redirect_stdout
from typing import Any, Protocol

from agentic_workspace.agent import events
from agentic_workspace.agent.subagents import runs
from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.apps.terminal.batch import Batch
from agentic_workspace.base.settings import Source, config_file, home
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, Usage, tool_specs
from live.meter import Meter
from live.stage import Stage

TURN_SECONDS = 3600
POLL_SECONDS = 0.5
MAX_RUNS = 20
BARE_TRIES = 3
BARE_FAILURE_CHARS = 1200


class Driver(Protocol):
    """One conversation."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None: ...

    def turn(self, text: str, rounds: int, *, decision: bool) -> None:
        """Lets the model work until it stops, for `rounds` replies at most."""


class Bare:
    """The baseline. No tools: the code and the failure go in, a code block comes out, and there are three tries."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        if not stage.exercise:
            raise Refusal("UNSUPPORTED", "The bare driver has no tools, so it can take only a --suite.")
        self.model, self.stage, self.meter, self.exercise = model, stage, meter, stage.exercise

    def turn(self, text: str, rounds: int, *, decision: bool) -> None:
        name, tests, span = self.exercise
        lines = self.stage.text(name).splitlines(keepends=True)
        first, last = span or (1, len(lines))
        above, shown, below = ("".join(part) for part in (lines[: first - 1], lines[first - 1 : last], lines[last:]))
        margin = shown[: len(shown) - len(shown.lstrip(" \t"))]
        prompt = f"{text}\n\n{name}:\n```\n{textwrap.dedent(shown)}```" if shown else text
        messages: list[dict[str, Any]] = []
        failure = self._failure() if tests else ""
        for _ in range(BARE_TRIES):
            prompt += failure and f"\n\nThe tests fail:\n```\n{failure}\n```"
            prompt += "\n\nReply with all of the new code in one code block."
            self.meter.heard("prompt", prompt := prompt.strip())
            answer = self.model.complete([*messages, asked := {"role": "user", "content": prompt}])
            self.meter.used(answer.usage)
            self.meter.heard("model", answer.text)
            messages += asked, answer.message()
            prompt = ""
            if blocks := re.findall(r"(?ms)^```[^\n]*\n(.*?)^```", answer.text):
                code = textwrap.indent(textwrap.dedent(max(blocks, key=len)), margin)
                self.stage.write({name: above + code + below})
                if not (failure := self._failure() if tests else ""):
                    return

    def _failure(self) -> str:
        done = self.stage.run(*self.exercise.tests)
        return (done.stdout + done.stderr).strip()[:BARE_FAILURE_CHARS] if done.returncode else ""


class Plain:
    """A host such as LM Studio: the tools, and their results as escaped JSON. No instructions and no rescue."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        self.model, self.stage, self.meter = model, stage, meter
        self.messages: list[dict[str, Any]] = []
        stage.connect()

    def turn(self, text: str, rounds: int, *, decision: bool) -> None:
        self.messages.append({"role": "user", "content": text})
        try:
            for _ in range(rounds):
                if not self._round():
                    return
        finally:
            self._await_runs()

    def _round(self) -> bool:
        """Whether the model made a call."""
        answer = self.model.complete(self.messages, tools=tool_specs(self.stage.listing()))
        self.meter.used(answer.usage)
        self.meter.heard("model", answer.text)
        self.messages.append(answer.message())
        for call in answer.calls:
            self.meter.heard("call", f"{call.name} {call.arguments}")
            reply = self.stage.call(call.name, call.arguments)
            self.meter.heard("result", reply.text)
            escaped = json.dumps([{"type": "text", "text": reply.text}], ensure_ascii=False, separators=(",", ":"))
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": escaped})
        return bool(answer.calls)

    def _await_runs(self) -> None:
        """A host keeps its server running, so work that was handed over goes on. Its tokens count too."""
        store, deadline = self.stage.store, time.monotonic() + TURN_SECONDS
        while time.monotonic() < deadline and any(run.status == "running" for run in runs.recent(store, MAX_RUNS)):
            time.sleep(POLL_SECONDS)
        for run in runs.recent(store, MAX_RUNS):
            if run.id not in self.meter.counted_runs:
                self.meter.counted_runs.add(run.id)
                for line in runs.Runs(store).logged(run.id):
                    self.meter.saw(events.from_json(line))
                self.meter.heard("stop", f"{run.line()}\n{run.reason}")


class Run(Batch):
    """`agentic-workspace run`, with each later message sent by `--resume`."""

    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        super().__init__("json")
        self.stage, self.meter = stage, meter
        self.limits = {"context_tokens": model.context, "max_output_tokens": model.settings.max_output_tokens}

    def turn(self, text: str, rounds: int, *, decision: bool) -> None:
        source = Source(self.stage.root, self.stage.settings | self.limits)
        resume = self.chat.log.id if self.chat else None
        with redirect_stdout(io.StringIO()) as printed:
            self.run(source, Requirements(max_rounds=max(1, rounds)), "" if decision else text, resume, (), 0)
        self.meter.heard("stop", json.loads(printed.getvalue())["reason"])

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
        stage.callback(config_file.save, "workspace", Source().stored("workspace"))
        config_file.save("workspace", str(stage.root))
        for key, value in stage.settings.items():
            stage.callback(config_file.remove, key, stage.root)
            config_file.save(key, value, stage.root)

    def turn(self, text: str, rounds: int, *, decision: bool) -> None:
        body = {"model": self.model.model.id, "input": text, "integrations": [f"mcp/{home.APP}"], **self.thread}
        answer = self.model.server.request("/api/v1/chat", body, TURN_SECONDS)
        self.thread = {"previous_response_id": answer["response_id"]} if "response_id" in answer else {}
        for item in answer.get("output", []):
            if item.get("type") in ("tool_call", "message"):
                self.meter.used(Usage(answer.get("stats", {}).get("input_tokens", 0)))
            if item.get("type") == "tool_call":
                self.meter.heard("call", f"{item.get('tool')} {json.dumps(item.get('arguments'))}")
                self.meter.heard("result", str(item.get("output", "")))
            elif item.get("type") == "message":
                self.meter.heard("model", item.get("content", ""))


DRIVERS: dict[str, type[Driver]] = {"bare": Bare, "plain": Plain, "run": Run, "installed": Installed}
OLD_NAMES = {"assisted": "run"}
