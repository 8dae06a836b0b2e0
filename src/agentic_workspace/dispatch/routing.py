"""Finds the tool and the action that a call means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from agentic_workspace.actions import Action, Args, ImpliesStep, Tool
from agentic_workspace.dispatch import flat
from agentic_workspace.dispatch.binding import COMMENTARY, lacking, spellings
from agentic_workspace.dispatch.coerce import is_blank, squash
from agentic_workspace.dispatch.listing import marker
from agentic_workspace.errors import TOOL_PREFIX, Refusal

FAMILIAR = ("inspect", "edit", "command")


def split_tool_name(name: str, tools: Sequence[Tool]) -> tuple[Tool | None, str]:
    """The tool, and the action when one was joined to its name. A host's prefix is dropped."""
    rest = name[:200].strip().lower().replace("-", "_").rpartition(TOOL_PREFIX)[2]
    short, *action = re.split(r"[\W_]+", rest, maxsplit=1)
    if rest not in flat.BY_NAME and (tool := next((tool for tool in tools if tool.name == short), None)):
        return tool, "".join(action)
    return _familiar(re.split(r"__|[./:]", rest)[-1], tools)


def _familiar(name: str, tools: Sequence[Tool]) -> tuple[Tool | None, str]:
    """A name that other agents give a tool, such as `read_file` or `Bash`, if it can mean only one action."""
    if known := flat.BY_NAME.get(name):
        return next((tool for tool in tools if tool.name == known.tool), None), known.action
    found = [(tool, named(tool.actions.values(), name)) for tool in tools if tool.name in FAMILIAR]
    meanings = [(tool, action.name) for tool, action in found if action]
    meanings = [each for each in meanings if each[1] == name] or meanings
    return meanings[0] if len(meanings) == 1 else (None, "")


def named(actions: Iterable[Action], word: object) -> Action | None:
    wanted, actions = squash(word), list(actions)
    exact = (action for action in actions if squash(action.name) == wanted)
    aliased = (action for action in actions if wanted in map(squash, action.aliases))
    return next(exact, None) or next(aliased, None)


def fitting(actions: Iterable[Action], sent: Mapping[str, Any]) -> list[Action]:
    """The actions that take every field sent and need no other. Those that take them by their own names lead."""
    keys = _filled(sent)
    found = []
    for action in actions:
        taken = spellings(action.args).keys()
        if keys & taken and keys - COMMENTARY <= taken and not lacking(action.args, sent):
            found.append(action)
    return sorted(found, key=lambda action: not keys - COMMENTARY <= set(map(squash, action.args.model_fields)))


def meant(action: Action, steps: Iterable[Action], sent: Mapping[str, Any]) -> Action:
    """The step that the fields tell of, such as `replace` for a `rewrite` that has `search` and no `content`."""
    filled = {squash(key) for key, value in sent.items() if not is_blank(value)}
    needed = set(map(squash, lacking(action.args, {}))) - {"path"} if action.step else set()
    for other in steps if needed else ():
        for spelling, name, implied in _implying(other.args):
            if spelling not in filled:
                continue
            if needed & filled and action.name in implied.rivals:
                ways = f"To change a part, set action to {other.name}. For the whole file, leave {name} out."
                raise Refusal("INVALID_INPUT", f"{action.name} does not use {name}, so nothing was done. {ways}")
            if not needed & filled and not lacking(other.args, sent):
                return other
    return action


@cache
def _implying(model: type[Args]) -> list[tuple[str, str, ImpliesStep]]:
    """Each spelling of a field that tells of this step, with the field's own name and its marker."""
    markers = {name: marker(field, ImpliesStep) for name, field in model.model_fields.items()}
    return [(spelling, name, implied) for spelling, name in spellings(model).items() if (implied := markers[name])]


def takes_all(action: Action, sent: Mapping[str, Any]) -> bool:
    return _filled(sent) - COMMENTARY <= spellings(action.args).keys()


def needs_more(action: Action, sent: Mapping[str, Any]) -> bool:
    """Some actions check for themselves that one of several fields is there. Their example names the usual one."""
    usual = {squash(name) for name in action.example}
    return bool(lacking(action.args, sent)) or (action.changes and not usual <= _filled(sent))


def _filled(sent: Mapping[str, Any]) -> set[str]:
    return {squash(key) for key, value in sent.items() if not is_blank(value) and value is not False}
