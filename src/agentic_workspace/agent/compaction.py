"""Makes a history fit, in steps that each lose more than the one before.

Invariants: the first and the latest request stay word for word; a call goes or stays together with its result; and
the history is replaced only by a finished value, so a failure half-way leaves it as it was. A server re-reads the
prompt from the first changed byte, which takes a CPU minutes. So nothing changes until the prompt no longer fits,
and then everything old changes at once.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from agentic_workspace.agent.budget import Budget, weight
from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.events import Compacted
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.llm import ToolCall, tokens

BULKY_CHARS = 200
SHORTEST_SUMMARY_CHARS = 40
HEADING = "Record of the work so far:"
SUMMARISE = (
    "Shorten this record of your work. Keep what the user asked for, decisions, files changed, ids, what failed and "
    "what is left to do. Answer with the shorter record only."
)
Summarise = Callable[[str, int], str]
"""From a prompt and a cap in tokens to the model's answer, which is empty if it failed."""


def compact(messages: Sequence[Message], budget: Budget, summarise: Summarise, *, fully: bool = False) -> Compacted:
    """`fully` is for a user who asks: it folds the history even where shrinking would do."""
    before, room = budget.size(messages), budget.room
    start = _latest_round(messages)
    kept = start if fully else _recent(messages, start, room // 4)
    how: Literal["shrunk", "folded", "summarised"] = "shrunk"
    history = [*map(_shrunk, messages[:kept]), *messages[kept:]]
    if fully or weight(history) > room * 0.85:
        history = [*map(_shrunk, messages[:start]), *messages[start:]]
    if start and (fully or weight(history) > room):
        first, old, latest = _set_goals_apart(history[:start], messages[start:], room)
        free = room - weight([*first, *latest])
        free = max(free - weight(messages[start:]), min(free // 4, room // 8))
        record, summarised = _record(old, free, budget, summarise)
        how = "summarised" if summarised else "folded"
        history = [*first, *record, *latest, *messages[start:]]
    history = _squeezed(history, room)
    if weight(history) > room:
        need = f"The tools and the request need about {budget.size(history):,} tokens and room for a reply"
        cure = (
            f"Shorten the request, load the model with more, or use fewer tools. {setting_cure('tool_profile', 'core')}"
        )
        raise Refusal("TOO_LARGE", f"{need}, but the context is {budget.context:,}. {cure}")
    budget.rewritten()
    return Compacted(how, before, budget.size(history), tuple(history))


def _latest_round(messages: Sequence[Message]) -> int:
    """Where the part begins that the model has yet to answer."""
    starts = (index for index, message in enumerate(messages) if message.origin in ("model", "user"))
    return max(starts, default=0)


def _recent(messages: Sequence[Message], start: int, most: int) -> int:
    """How far back from `start` messages can stay whole within `most`."""
    total = weight(messages[start:])
    while start and (total := total + weight([messages[start - 1]])) <= most:
        start -= 1
    return start


def _shrunk(message: Message) -> Message:
    if message.facts and len(message.facts) < len(message.text):
        return replace(message, text=message.facts, images=())
    return _lightened(message)


def _lightened(message: Message) -> Message:
    return replace(message, calls=tuple(map(_light_call, message.calls)), reasoning="")


def _light_call(call: ToolCall) -> ToolCall:
    if len(call.arguments) <= BULKY_CHARS:
        return call
    return replace(call, arguments=json.dumps(_light(call.parsed() or {}), ensure_ascii=False))


def _light(value: Any, depth: int = 0) -> Any:
    """Bulky text is left out whole. A model copies a stand-in into its next file, but a missing field is refused."""
    if isinstance(value, list):
        return [_light(item, depth + 1) for item in value[:20] if _is_light(item, depth)]
    if isinstance(value, dict):
        return {key: _light(item, depth + 1) for key, item in value.items() if _is_light(item, depth)}
    return value


def _is_light(value: object, depth: int) -> bool:
    return depth < 4 and not (isinstance(value, str) and len(value) > BULKY_CHARS)


def _set_goals_apart(
    old: list[Message], rest: Sequence[Message], room: int
) -> tuple[list[Message], list[Message], list[Message]]:
    """The first request, all that may be folded, and the latest request unless it is the first or in `rest`."""
    goals = [index for index, message in enumerate([*old, *rest]) if message.origin == "user"]
    pinned = [index for index in dict.fromkeys(goals[:1] + goals[-1:]) if index < len(old)]
    first, latest = [old[index] for index in pinned[:1]], [old[index] for index in pinned[1:]]
    if first and len(goals) > 1:
        # A first request that was refused as too long must not block every later one.
        first = [replace(first[0], text=tokens.shorten(first[0].text, room // 2))]
    return first, [message for index, message in enumerate(old) if index not in pinned], latest


def _record(old: list[Message], free: int, budget: Budget, summarise: Summarise) -> tuple[list[Message], bool]:
    """The facts of `old` as one message. The model is asked only when they are too many to keep as they are."""
    if not (lines := _lines(old)):
        return [], False
    free -= weight([Message("summary", HEADING)])
    most, summary = min(free, budget.room // 3), ""
    if tokens.estimate("\n".join(lines)) > most > 0:
        summary = summarise(f"{SUMMARISE}\n\n{_within(lines, budget.room)}", most // 2)
    if summarised := len(summary) >= SHORTEST_SUMMARY_CHARS:
        vital = {line: True for line, important in lines.items() if important}
        text = _within({**vital, tokens.shorten(summary, most // 2): True}, most)
    else:
        text = _within(lines, min(free, budget.room * 2 // 3))
    return [Message("summary", f"{HEADING}\n{text}")], summarised


def _lines(messages: list[Message]) -> dict[str, bool]:
    """Each fact once, at its latest place, with whether it is important."""
    lines: dict[str, bool] = {}
    for message in messages:
        if message.origin == "summary":
            found = [(line, not line.startswith(("- ", "["))) for line in message.text.splitlines()[1:]]
        elif message.origin in ("user", "note"):
            found = [(f"User: {clip(message.text, 2000)}", True)]
        elif message.origin == "tool":
            found = [(f"{'!' if message.important else '-'} {clip(message.text, 600)}", message.important)]
        elif message.origin == "model" and message.text:
            found = [(f"- You said: {clip(message.text, 600)}", False)]
        else:
            continue
        for line, important in found:
            lines[line] = lines.pop(line, False) or important
    return lines


def _within(lines: dict[str, bool], most: int) -> str:
    """As many lines as fit: important ones first, then the newest."""
    note = "[Some earlier steps are left out.]"
    if tokens.estimate(whole := "\n".join(lines)) <= most:
        return whole
    kept, left = set(), most - tokens.estimate(note)
    newest_first = list(reversed(lines))
    for line in sorted(newest_first, key=lambda line: not lines[line]):
        if (size := tokens.estimate(line) + 1) <= left:
            kept.add(line)
            left -= size
    return "\n".join([note, *(line for line in lines if line in kept and line != note)])


def _squeezed(history: list[Message], room: int) -> list[Message]:
    """The last resort: cuts the longest texts, requests aside, down to one common size."""
    if weight(history) > room:
        history = [_lightened(message) for message in history]
    cap, cut = room, history
    while weight(cut) > room and cap > 20:
        cap = int(cap * 0.85)
        cut = [
            each if each.origin == "user" else replace(each, text=tokens.shorten(each.text, cap)) for each in history
        ]
    return cut
