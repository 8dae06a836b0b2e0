"""What a run cost and what was said in it. Nothing here decides whether it passed."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agentic_workspace.agent import events
from agentic_workspace.llm import Usage


@dataclass
class Meter:
    show: Callable[[str, str], None]
    rounds: int = 0
    calls: int = 0
    rescues: int = 0
    peak_prompt_tokens: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    transcript: list[tuple[str, str]] = field(default_factory=list)
    counted_runs: set[str] = field(default_factory=set)

    def heard(self, who: str, text: str) -> None:
        if text:
            self.calls += who == "call"
            self.transcript.append((who, text))
            self.show(who, text)

    def used(self, usage: Usage) -> None:
        self.rounds += 1
        self.peak_prompt_tokens = max(self.peak_prompt_tokens, usage.prompt_tokens)
        self.prompt_tokens += usage.prompt_tokens
        self.output_tokens += usage.output_tokens

    def saw(self, event: events.Event | None) -> None:
        """One event of our own loop."""
        match event:
            case events.Used(usage):
                self.used(usage)
            case events.Nudged() | events.Rescued():
                self.rescues += 1
            case events.Asked(prompt, answer):
                self.heard("prompt", prompt)
                self.heard("model", answer)
            case events.Noted(text):
                self.heard("note", text)
            case events.Called(call):
                self.heard("call", f"{call.name} {call.arguments}")
            case events.Replied(_, text):
                self.heard("result", text)
            case events.Added(message) if message.origin not in ("user", "note", "tool"):
                self.heard(message.origin, message.text)
