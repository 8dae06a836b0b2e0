"""Gets one usable reply from the model: within the context, and with its calls readable."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agentic_workspace.actions import Form
from agentic_workspace.agent import compaction, printed, spellings
from agentic_workspace.agent.budget import Budget, weight
from agentic_workspace.agent.conversation import Conversation, Message
from agentic_workspace.agent.events import Listener, Rescued, Text, Thinking, Used
from agentic_workspace.agent.turn import MAX_CALLS_A_REPLY
from agentic_workspace.errors import TOOL_PREFIX, Refusal
from agentic_workspace.features.syntax import replies
from agentic_workspace.llm import Completion, Connection, Garbled, Overflow, ToolCall, tokens, tool_specs
from agentic_workspace.llm.failures import unless_refused

MAX_OVERFLOWS = 3
BROKEN = "broken"
"""As a completion's `finish`: it meant to call a tool, and no call could be read."""
RETRY = 'Your tool call could not be read. Send it again as one JSON object with "name" and "arguments".'
AS_A_BLOCK = "Your tool call could not be read. Make no call: give the whole text of {path} in one code block."
CHOOSE = """These are the actions:
{actions}

The user's request: {request}
Which action does it need next? Reply in JSON: {{"next": "TOOL ACTION"}}"""


@dataclass(frozen=True)
class Requester:
    model: Connection
    emit: Listener
    cancelled: threading.Event
    budget: Budget
    forms: Sequence[Form]

    def reply(
        self, conversation: Conversation, listing: printed.Listing, must_call: str, wants_work: Callable[[], bool]
    ) -> Completion:
        """`wants_work` is asked only about a call that the reply merely quotes."""
        context = self.budget.context
        try:
            completion = self._forced(conversation, listing, must_call) or self._fitted(
                conversation,
                tool_specs(listing),
                on_text=lambda text: self.emit(Text(text)),
                on_thinking=lambda text: self.emit(Thinking(text)),
            )
        except Garbled:
            completion = Completion(finish=BROKEN)
        except Refusal:
            self.budget.context = context  # A smaller prompt did not help, so a wrong guess must not spoil later turns.
            raise
        if cut_off := completion.finish == "length":
            # A server may close the call that was cut, so that it looks whole.
            completion = replace(completion, calls=completion.calls[:-1], thinking="")
        completion = self._read(completion, listing, wants_work)
        if not (completion.calls and self.model.takes_reasoning):
            completion = replace(completion, thinking="")  # It would take room in the budget and never be read.
        # A runaway reply must not fill the history. The one call too many is told of the limit.
        completion = replace(completion, calls=completion.calls[: MAX_CALLS_A_REPLY + 1])
        if cut_off:
            # Half a file must never be written, and asking again would be cut at the same place.
            whole = tuple(call for call in completion.calls if call.arguments and call.parsed() is not None)
            return replace(completion, calls=whole, finish="length")
        if completion.finish == BROKEN or any(call.parsed() is None for call in completion.calls):
            return self._retried(conversation, listing, completion) or completion
        return completion

    def compact(self, conversation: Conversation, *, fully: bool = False) -> None:
        compacted = compaction.compact(conversation.messages, self.budget, self._summarise, fully=fully)
        self.emit(compacted)
        conversation.messages = list(compacted.messages)

    def _forced(self, conversation: Conversation, listing: printed.Listing, tool: str) -> Completion | None:
        """A reply held to one action's schema. Under tool_choice "required", llama.cpp lets a model talk on."""
        fitting = (each for each in self.forms if tool in ("*", each.tool) and each.schema)
        forms = {f"{TOOL_PREFIX}{each.tool} {each.action}": each for each in fitting}
        if not forms:
            return None
        held: dict[str, Any] = {"tools": tool_specs(listing), "tool_choice": "none"}
        with unless_refused():  # Not every server takes a schema.
            if not self.model.takes_schema_with_tools:  # The schema comes second, since it costs the cached prefix.
                answer = self._fitted(conversation, tool_specs(listing), tool_choice="required")
                if answer.calls and (tool == "*" or answer.calls[0].name == TOOL_PREFIX + tool):
                    return answer
            chosen = self._chosen(conversation, forms, held) if tool == "*" else next(iter(forms))
            if chosen in forms:
                answer = self._fitted(conversation, schema=_schema(forms[chosen]), **held)
                if found := printed.find(f"<tool_call>{answer.text}", listing).calls:
                    return replace(answer, text="", calls=found)
                self.emit(Text(answer.text))
                return answer
        return None

    def _chosen(self, conversation: Conversation, forms: dict[str, Form], held: dict[str, Any]) -> str:
        order = CHOOSE.format(actions=_by_tool(forms.values()), request=tokens.shorten(conversation.goal(), 200))
        asked = Conversation(conversation.system, [*conversation.messages, Message("nudge", order)])
        choice = {"type": "string", "enum": list(forms)}
        schema = {"type": "object", "properties": {"next": choice}, "required": ["next"]}
        said = self._ask(asked, schema=schema, temperature=0, **held).text
        return str((printed.read_object(said) or {}).get("next"))

    def _fitted(self, conversation: Conversation, tools: list[dict[str, Any]], **options: Any) -> Completion:
        self.budget.set_prefix(conversation.system, tools)
        overflows = 0
        while True:
            if not self.budget.fits(conversation.messages):
                self.compact(conversation)
            try:
                completion = self._ask(conversation, tools=tools, **options)
            except Overflow as overflow:
                if (overflows := overflows + 1) > MAX_OVERFLOWS:
                    raise
                # An empty answer may be a hiccup, so the first refusal without figures is only tried again.
                if overflows > 1 or overflow.context or overflow.prompt_tokens:
                    self.budget.overflowed(conversation.messages, overflow)
                continue
            self.budget.measured(conversation.messages, completion.usage.prompt_tokens)
            return completion

    def _ask(self, conversation: Conversation, max_tokens: int = 0, **options: Any) -> Completion:
        most, context = max_tokens or self.budget.output(conversation.messages), self.model.context
        options |= {"cancelled": self.cancelled, "on_progress": self.emit}
        completion = self.model.complete(conversation.wire(), max_tokens=most, **options)
        if self.model.context != context:
            self.budget.context = self.model.context
        prompt = completion.usage.prompt_tokens or self.budget.size(conversation.messages)
        written = Message("model", completion.thinking + completion.text, completion.calls)
        output = completion.usage.output_tokens or weight([written])
        self.emit(Used(replace(completion.usage, prompt_tokens=prompt, output_tokens=output), self.budget.context))
        return completion

    def _read(self, completion: Completion, listing: printed.Listing, wants_work: Callable[[], bool]) -> Completion:
        if completion.calls:
            calls = [
                replace(call, arguments=json.dumps(value))
                if call.parsed() is None and (value := printed.read_object(call.arguments)) is not None
                else call
                for call in completion.calls
            ]
            if any(spellings.holds_next_markup(call.parsed()) for call in calls):
                return replace(completion, calls=(), finish=BROKEN)
            return replace(completion, calls=tuple(calls))
        found = printed.find(completion.text, listing) if completion.text else _in_reasoning(completion, listing)
        if found.quoted and not all(map(self.only_reads, found.calls)) and not wants_work():
            return completion
        if found.calls:
            self.emit(Rescued("printed"))
        return replace(
            completion, text=found.text, calls=found.calls, finish=BROKEN if found.broken else completion.finish
        )

    def only_reads(self, call: ToolCall) -> bool:
        action = (call.parsed() or {}).get("action")
        reading = [(TOOL_PREFIX + each.tool, each.action) for each in self.forms if each.reads_only]
        return (call.name, action) in reading

    def _retried(self, conversation: Conversation, listing: printed.Listing, broken: Completion) -> Completion | None:
        """One more try, held to a schema if the action is plain to see. No try's wreckage enters the history."""
        unread = next((call for call in broken.calls if call.parsed() is None), None)
        attempt = f"{unread.name} {unread.arguments}" if unread else broken.text
        aside = [Message("model", tokens.shorten(attempt, self.budget.room // 4))] if attempt else []
        again = Conversation(conversation.system, [*conversation.messages, *aside, Message("nudge", RETRY)])
        if self.budget.output(again.messages) < min(64, self.budget.max_output):
            return None
        meant = [each for each in self.forms if _is_named(each, attempt)]
        form = meant[0] if len(meant) == 1 else None
        self.emit(Rescued("retried"))
        with unless_refused():
            call = self._one_call(again, listing, form if self.model.takes_schema_with_tools else None)
            if form and not call:
                call = self._in_two_parts(again, listing, form)
            if call:
                mended = tuple(call if each is unread else each for each in broken.calls) or (call,)
                return Completion(broken.text if unread else "", mended)
        return None

    def _one_call(self, conversation: Conversation, listing: printed.Listing, form: Form | None) -> ToolCall | None:
        held: dict[str, Any] = {"tool_choice": "none", "schema": _schema(form)} if form and form.schema else {}
        # The tools are sent even if none may be called, so that the cached prefix still matches.
        answer = self._ask(conversation, tools=tool_specs(listing), **held)
        calls = answer.calls or printed.find(answer.text, listing).calls or _in_reasoning(answer, listing).calls
        arguments = calls[0].parsed() if calls and answer.finish != "length" else None
        return None if arguments is None or spellings.holds_next_markup(arguments) else calls[0]

    def _in_two_parts(self, again: Conversation, listing: printed.Listing, form: Form) -> ToolCall | None:
        """For a file that the model cannot get through JSON: its path under a schema, then its text as a block."""
        if not (form.head and (call := self._one_call(again, listing, replace(form, schema=form.head)))):
            return None
        if "content" in (arguments := call.parsed() or {}):
            return call  # The server did not hold it to the schema, and it came whole.
        path = str(arguments.get("path"))
        asked = Conversation(again.system, [*again.messages[:-1], Message("nudge", AS_A_BLOCK.format(path=path))])
        found = replies.found(path, self._ask(asked, tools=tool_specs(listing), tool_choice="none").text)
        return replace(call, arguments=json.dumps(arguments | {"content": found[0]})) if len(found) == 1 else None

    def _summarise(self, prompt: str, most: int) -> str:
        alone = Conversation("You keep records short and exact.", [Message("user", prompt)])
        with unless_refused():
            answer = self._ask(alone, max(1, min(most, self.budget.context - self.budget.limit)))
            return "" if answer.calls else answer.text
        return ""


def _in_reasoning(completion: Completion, listing: printed.Listing) -> printed.Printed:
    """Of a reply that is all reasoning, the calls that end it. Those before them were only being considered."""
    found = printed.find("" if completion.text else completion.thinking, listing)
    return printed.Printed(found.closing, "", quoted=found.quoted)


def _by_tool(forms: Iterable[Form]) -> str:
    """A grammar only limits the choice. A model that is not shown it picks whatever it happens to begin."""
    tools = groupby(forms, key=lambda form: form.tool)
    return "\n".join(f"{TOOL_PREFIX}{tool}: {', '.join(form.action for form in its)}" for tool, its in tools)


def _is_named(form: Form, attempt: str) -> bool:
    return TOOL_PREFIX + form.tool in attempt and bool(re.search(rf"action\W{{1,6}}{form.action}\b", attempt))


def _schema(form: Form) -> dict[str, Any]:
    name = {"type": "string", "enum": [TOOL_PREFIX + form.tool]}
    return {"type": "object", "properties": {"name": name, "arguments": form.schema}, "required": ["name", "arguments"]}
