"""The one-line forms of calls and of the loop's own doings, for `chat` and `run` alike."""

from agentic_workspace.agent.events import Compacted, Event, Noted, Nudged, Replied
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import TOOL_PREFIX, to_a_person
from agentic_workspace.llm import ToolCall

_SUBJECTS = ("command", "path", "query", "url", "glob", "title", "name", "task")
_NUDGES = {
    "check_failed": "the check failed",
    "cut_off": "its reply was cut off",
    "broken_call": "its call could not be read",
    "empty": "its reply was empty",
    "gave_up": "its last call was not done",
    "failing": "the last command failed",
    "repeated": "its reply repeated itself",
    "flawed": "it left a syntax error or found no test",
    "announced": "it said what it would do next, and stopped",
    "no_action": "it has done nothing yet",
}


def call_label(call: ToolCall, action: str = "") -> str:
    fields = call.parsed() or {}
    subject = next((fields[key] for key in _SUBJECTS if fields.get(key)), "")
    words = [call.name.removeprefix(TOOL_PREFIX), action or fields.get("action") or ""]
    return clip(" ".join(map(str, [*words, *(subject if isinstance(subject, list) else [subject])])), 200)


def reply_label(event: Replied) -> str:
    """With the action that was really taken, which a repair may have changed."""
    return call_label(event.call, event.reply.operation.partition(".")[2])


def summary(event: Replied) -> str:
    """For a person. What a denial tells the model is none of their concern."""
    if not event.reply.ok and event.reply.refusal.code == "DENIED":
        return "You denied it."
    return to_a_person(clip(str(event.envelope.get("summary", "")), 200))


def went_well(event: Replied) -> bool:
    return event.reply.ok and not event.reply.data.get("exitCode")


def aside(event: Event) -> str:
    if isinstance(event, Compacted):
        return f"Compacted the conversation from {event.before:,} to {event.after:,} tokens."
    if isinstance(event, Nudged):
        return f"Sent the model back to work: {_NUDGES.get(event.reason, event.reason)}."
    return event.text if isinstance(event, Noted) else ""
