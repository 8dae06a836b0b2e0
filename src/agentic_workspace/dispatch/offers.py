"""The calls that a refusal offers. A model sends them as they are, so none may do what was not asked."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from agentic_workspace.actions import Action, Tool
from agentic_workspace.dispatch import routing
from agentic_workspace.dispatch.binding import lacking, spellings
from agentic_workspace.dispatch.coerce import is_blank, squash
from agentic_workspace.errors import hint

MAX_ECHO_CHARS = 200


def owner(tools: Iterable[Tool], word: object, sent: Mapping[str, Any]) -> tuple[Tool, Action] | None:
    """Where `word` is an action of one of `tools` or, with no word, the fields are."""
    found = [
        (tool, action)
        for tool in tools
        for action in (
            filter(None, [routing.named(tool.actions.values(), word)])
            if word
            else routing.fitting(tool.actions.values(), sent)
        )
    ]
    found.sort(key=lambda pair: (not routing.fitting([pair[1]], sent), squash(pair[1].name) != squash(word)))
    return next(iter(found), None)


def elsewhere(tools: Iterable[Tool], word: object, sent: Mapping[str, Any]) -> str:
    if not (found := owner(tools, word, sent)):
        return ""
    return call(*found, sent, is_meant=bool(word) and routing.takes_all(found[1], sent))


def call(tool: Tool, action: Action, sent: Mapping[str, Any], *, is_meant: bool = False) -> str:
    """The caller's own fields, and a blank for each that is missing, unfit or too long to repeat.

    A change can run as offered only if it `is_meant`. Otherwise, if no field is blank, its action is.
    """
    fields = {name: _emptied(value) for name, value in action.example.items()}
    own = _own(action, sent)
    if own and not (lacking(action.args, own) if is_meant else routing.needs_more(action, own)):
        fields = {}
    fields |= own
    is_form = any(_has_blank(value) for value in fields.values())
    return hint(tool.name, action.name if is_form or is_meant or not action.changes else ..., **fields)


def _own(action: Action, sent: Mapping[str, Any]) -> dict[str, Any]:
    names = spellings(action.args)
    own = {names[squash(key)]: value for key, value in sent.items() if squash(key) in names and not is_blank(value)}
    unfit = {name for name, value in own.items() if "<" in str(value) or _is_long(value)}
    try:
        action.args.model_validate(own, strict=True)
    except ValidationError as error:
        unfit |= {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}
    kept = {name: _emptied(action.example.get(name)) if name in unfit else value for name, value in own.items()}
    return dict.fromkeys(kept, ...) if len(str(kept)) > 2 * MAX_ECHO_CHARS else kept


def _is_long(value: object) -> bool:
    return len(json.dumps(value, default=str)) > MAX_ECHO_CHARS


def _emptied(example: Any) -> Any:
    """Its shape, with no value but a step's action."""
    if isinstance(example, dict):
        return {name: value if name == "action" else ... for name, value in example.items()}
    return [_emptied(example[0])] if isinstance(example, list) else ...


def _has_blank(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is ... or any(map(_has_blank, inner))
