"""Finds the tool and the action that a call means, or the call to suggest in its place."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentic_workspace.actions import Action, Telling, Tool
from agentic_workspace.dispatch import flat
from agentic_workspace.dispatch.binding import COMMENTARY, lacking, spellings
from agentic_workspace.dispatch.coerce import is_blank, squash
from agentic_workspace.dispatch.listing import marker
from agentic_workspace.errors import Refusal, hint

MAX_ECHO_CHARS = 200
FAMILIAR = ("inspect", "edit", "command")


def split_tool_name(name: str, tools: Sequence[Tool]) -> tuple[Tool | None, str]:
    """The tool, and the action when one was joined to its name. A host's prefix is dropped."""
    rest = name[:200].strip().lower().replace("-", "_").rpartition("workspace_")[2]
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
    keys = {squash(key) for key, value in sent.items() if not is_blank(value) and value is not False}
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
        for name in filter(None, map(spellings(other.args).get, filled)):
            telling = marker(other.args.model_fields[name], Telling)
            if telling and needed & filled and action.name in telling.rivals:
                ways = f"To change a part, set action to {other.name}. For the whole file, leave {name} out."
                raise Refusal("INVALID_INPUT", f"{action.name} does not use {name}, so nothing was done. {ways}")
            if telling and not needed & filled and not lacking(other.args, sent):
                return other
    return action


def elsewhere(tools: Iterable[Tool], word: object, sent: Mapping[str, Any]) -> str:
    """The right call, when `word` is an action of one of `tools` or, with no word, the fields are."""
    found = [
        (tool, action)
        for tool in tools
        for action in (
            filter(None, [named(tool.actions.values(), word)]) if word else fitting(tool.actions.values(), sent)
        )
    ]
    found.sort(key=lambda pair: (not fitting([pair[1]], sent), squash(pair[1].name) != squash(word)))
    return suggestion(*found[0], sent) if found else ""


def suggestion(tool: Tool, action: Action, sent: Mapping[str, Any]) -> str:
    """A correct call: the model's own fields where they make one, else the declared example."""
    names = spellings(action.args)
    own = {names[squash(key)]: value for key, value in sent.items() if squash(key) in names and not is_blank(value)}
    try:
        if own and len(json.dumps(own)) <= MAX_ECHO_CHARS:
            action.args.model_validate(own, strict=True)
            return hint(tool.name, action.name, **own)
    except ValueError:
        pass
    return example(tool, action)


def example(tool: Tool, action: Action) -> str:
    return hint(tool.name, action.name, **action.example)
