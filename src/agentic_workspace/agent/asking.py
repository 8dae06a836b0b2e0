"""One question to the model in a context of its own: no history and no tools."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agentic_workspace.agent import printed
from agentic_workspace.agent.events import Asked, Event, Listener, Text, Thinking, Used
from agentic_workspace.base.texts import secrets
from agentic_workspace.llm import Completion, Connection, Garbled, Overflow, tokens
from agentic_workspace.llm.failures import unless_refused
from agentic_workspace.llm.stream import Enough

TYPED_TOKENS = 1500
"""Enough for a model that thinks first. The schema ends any other's answer at once."""
FRAME_TOKENS = 40
TURN_TOKENS = 6
CHARS_A_TOKEN = 6
"""Most servers stream one token at a time. This weighs the pieces of those that do not."""
MIN_ANSWER_TOKENS = 100


class Question(NamedTuple):
    """Its answer is a JSON object with the one field `name`."""

    order: str
    name: str
    schema: Mapping[str, Any]
    examples: Sequence[tuple[str, Any]] = ()
    """Shown as earlier turns, which a small model follows far better than a description."""

    def opening(self) -> tuple[str, list[tuple[str, str]]]:
        """The system prompt and the earlier turns, which are the same whatever is asked about."""
        answered = [(example, json.dumps({self.name: value})) for example, value in self.examples]
        return f'{self.order}\nReply in JSON: {{"{self.name}": ...}}', answered


@dataclass(frozen=True)
class Asker:
    model: Connection
    emit: Listener
    cancelled: threading.Event
    is_quiet: bool = False
    """Whether answers are kept from the user while they stream, because they have yet to be checked."""

    def text(
        self,
        prompt: str,
        system: str = "",
        most: int = 0,
        enough: Enough | None = None,
        examples: Sequence[tuple[str, str]] = (),
        *,
        temperature: float | None = None,
    ) -> Completion:
        """`examples` are earlier prompts, each with its answer. The user's own temperature outranks this one.

        The answer is cut off after about `most` tokens. Reasoning that comes before it does not count.
        """
        written = 0.0

        def is_enough(piece: str) -> bool:
            nonlocal written
            written += max(1, len(piece) / CHARS_A_TOKEN)
            return 0 < most < written or bool(enough and enough(piece))

        is_ours = temperature is not None and self.model.settings.temperature == "default"
        options = {"temperature": temperature} if is_ours else {}
        on_text = None if self.is_quiet else lambda text: self.emit(Text(text))
        answer = self._ask(_turns(system, examples, prompt), 0, enough=is_enough, on_text=on_text, **options)
        return replace(answer, finish="length") if 0 < most < written else answer

    def together(self, asks: Sequence[Callable[["Asker"], Completion]]) -> list[Completion]:
        """Asks all at once, for a server with several slots. Their events follow in order, so that none interleave."""
        if len(asks) == 1:
            return [asks[0](self)]
        held: list[list[Event]] = [[] for _ in asks]
        with ThreadPoolExecutor(len(asks)) as pool:
            askers = [replace(self, emit=events.append) for events in held]
            answers = list(pool.map(lambda ask, asker: ask(asker), asks, askers))
        for events in held:
            for event in events:
                self.emit(event)
        return answers

    def typed(self, question: Question, about: str) -> Any:
        """None when there is any doubt of the answer."""
        name, schema, turns = question.name, question.schema, _turns(*question.opening(), about)
        whole = {"type": "object", "properties": {name: schema}, "required": [name]}
        answer = self._held_to(whole, turns, TYPED_TOKENS)
        value = (printed.read_object(answer.text[max(0, answer.text.find("{")) :]) or {}).get(name)
        return value if "enum" not in schema or value in schema["enum"] else None

    def structured(self, prompt: str, system: str, schema: Mapping[str, Any], most: int) -> Completion:
        """An answer with several fields. The caller must check it, since not every server holds it to `schema`."""
        return self._held_to(schema, _turns(system, (), prompt), most)

    def _held_to(self, schema: Mapping[str, Any], turns: list[tuple[str, str]], most: int) -> Completion:
        for held in (schema, None):  # Not every server takes a schema.
            with unless_refused():
                return self._ask(turns, most, schema=held, temperature=0)
        return Completion()

    def read_ahead(self, prompt: str, system: str = "", examples: Sequence[tuple[str, str]] = ()) -> None:
        """Has the server read a coming prompt into its cache, while the caller does something else."""
        messages = [{"role": role, "content": text} for role, text in _turns(system, examples, prompt) if text]
        options = {"cancelled": self.cancelled}
        threading.Thread(target=self.model.warm, args=(messages,), kwargs=options, daemon=True).start()

    def _ask(self, turns: list[tuple[str, str]], most: int, **options: Any) -> Completion:
        messages = [{"role": role, "content": text} for role, text in turns if text]
        context, size = self.model.context, sum(tokens.estimate(text) + TURN_TOKENS for _, text in turns) + FRAME_TOKENS
        if (room := context - size) < MIN_ANSWER_TOKENS:
            raise Overflow(f"about {size:,} tokens of {context:,}", context, size)
        try:
            answer = self.model.complete(
                messages,
                max_tokens=min(most or room, room),
                on_thinking=lambda text: self.emit(Thinking(text)),
                on_progress=self.emit,
                cancelled=self.cancelled,
                **options,
            )
        except Garbled:
            answer = Completion()
        # A reply that we stopped comes without the server's counts.
        written = answer.usage.output_tokens or tokens.estimate(answer.thinking + answer.text)
        usage = replace(answer.usage, prompt_tokens=answer.usage.prompt_tokens or size, output_tokens=written)
        self.emit(Used(usage, context))
        self.emit(Asked(secrets.mask(turns[-1][1]), answer.text))
        # The model saw masks, and its answer is compared with the real files.
        return replace(answer, text=secrets.unmask(answer.text, turns[-1][1]))


def _turns(system: str, examples: Sequence[tuple[str, str]], prompt: str) -> list[tuple[str, str]]:
    shown = (turn for example, answer in examples for turn in (("user", example), ("assistant", answer)))
    return [("system", system), *shown, ("user", prompt)]
