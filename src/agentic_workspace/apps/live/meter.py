"""What a run cost and what was said in it. Nothing here decides whether it passed."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from agentic_workspace.agent import events
from agentic_workspace.agent.log import LogLine
from agentic_workspace.llm import Usage


@dataclass
class ModelRequest:
    prompt: str = ""
    """The tools and the messages, in the order in which a model reads them."""
    usage: Usage = field(default_factory=Usage)
    replayed: bool = False
    """The reply came from the reply cache. Its usage is that of the original."""


@dataclass
class Meter:
    show: Callable[[str, str], None]
    calls: int = 0
    rescues: int = 0
    requests: list[ModelRequest] = field(default_factory=list)
    transcript: list[tuple[str, str]] = field(default_factory=list)

    def heard(self, who: str, text: str) -> None:
        if who == "call":
            self.calls += 1
        if text:
            self.transcript.append((who, text))
            self.show(who, text)

    def reset(self) -> None:
        """Forgets the costs so far. The transcript stays."""
        self.calls, self.rescues, self.requests = 0, 0, []

    def saw(self, event: events.Event | None) -> None:
        """One event of our own loop. Prompts and replies are not taken from here, but from the recorder."""
        match event:
            case events.Nudged() | events.Rescued():
                self.rescues += 1
            case events.Noted(text):
                self.heard("note", text)
            case events.StepEnded(number, title, status, evidence):
                self.heard("step", f"{number}. {title}: {status}. {evidence}")
            case events.Called(call):
                self.heard("call", f"{call.name} {call.arguments}")
            case events.Replied(_, text):
                self.heard("result", text)

    def saw_run(self, lines: list[LogLine]) -> None:
        """The same, from a sub-agent's log."""
        self.rescues += sum(line.type == "rescue" for line in lines)
        for line in lines:
            if line.type == "note":
                self.heard("note", line.text)
        for step in next((line.steps for line in reversed(lines) if line.type == "steps"), ()):
            self.heard("step", step.line())

    def tokens(self) -> dict[str, int]:
        usages = [request.usage for request in self.requests]
        return {
            "peak_prompt_tokens": max((usage.prompt_tokens for usage in usages), default=0),
            "prompt_tokens": sum(usage.prompt_tokens for usage in usages),
            "cached_tokens": sum(usage.cached_tokens for usage in usages),
            "cold_tokens": self._cold_tokens(),
            "output_tokens": sum(usage.output_tokens for usage in usages),
        }

    def _cold_tokens(self) -> int:
        """What a server would read if its cache began empty: each prompt, less the start that it has already seen."""
        total = 0.0
        for number, request in enumerate(self.requests):
            shared = (_common_start(request.prompt, earlier.prompt) for earlier in self.requests[:number])
            seen = max(shared, default=0) / max(1, len(request.prompt))
            total += request.usage.prompt_tokens * (1 - seen)
        return round(total)


def _common_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are no paths)
