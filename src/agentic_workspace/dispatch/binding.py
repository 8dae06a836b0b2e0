"""Matches the fields that were sent to the fields that an action declares."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import ValidationError

from agentic_workspace.actions import Aliases, Args, Verbatim
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.dispatch.coerce import Nested, Unfit, coerce, is_blank, squash
from agentic_workspace.dispatch.listing import is_marked, options
from agentic_workspace.errors import blank

COMMENTARY = frozenset(
    {"description", "reason", "reasoning", "explanation", "thought", "thoughts", "comment", "purpose", "rationale"}
    | {"justification", "instruction", "instructions", "why", "summary", "intent", "note", "notes", "language"}
)
# Options of other tools that ask for what we do anyway.
ALREADY_SO = {"recursive": "true", "parents": "true", "createdirs": "true", "encoding": "utf8", "shell": "false"}
MARKUP = re.compile(r"</?(parameter|function|tool_call|tool_response|invoke|arg_key|arg_value|think)\b|<[|｜]")
_NAMES = ("path", "paths", "destination", "cwd", "glob", "name", "url", "ref")
_BOUNDS = {"greater_than_equal": "at least {ge}", "less_than_equal": "at most {le}", "greater_than": "over {gt}"}
_BOUNDS |= dict.fromkeys(("too_long", "string_too_long"), "no longer than {max_length}")
_BOUNDS |= dict.fromkeys(("too_short", "string_too_short"), "given, and not empty")


class Unclear(Exception):
    """The call has no meaning, or two."""


@cache
def spellings(model: type[Args]) -> dict[str, str]:
    """Each accepted spelling of a field, squashed, with the field's own name."""
    aliased = {
        squash(alias): name
        for name, field in model.model_fields.items()
        for marker in field.metadata
        if isinstance(marker, Aliases)
        for alias in marker.names
    }
    return aliased | {squash(name): name for name in model.model_fields}


def bound_names(model: type[Args], sent: Mapping[str, Any]) -> set[str | None]:
    return {spellings(model).get(squash(key)) for key, value in sent.items() if value is not None}


def lacking(model: type[Args], sent: Mapping[str, Any]) -> list[str]:
    given = bound_names(model, sent)
    return [name for name, field in model.model_fields.items() if field.is_required() and name not in given]


def bind(
    model: type[Args],
    sent: Mapping[str, Any],
    siblings: Mapping[str, str],
    strict: bool,
    nested: Nested,
    log: list[str],
) -> Args:
    """`siblings` are the whole tool's spellings. With `strict`, an unknown field is refused: it may mean "don't"."""
    offers: dict[str, dict[str, Any]] = {}
    for key, value in sent.items():
        if name := spellings(model).get(squash(key)):
            if not _is_unused(model, name, value):
                offers.setdefault(name, {})[key] = value
        elif not is_blank(value):
            harmless = (
                squash(key) in siblings or squash(key) in COMMENTARY or ALREADY_SO.get(squash(key)) == squash(value)
            )
            if strict and not harmless:
                near = "".join(f" (did you mean {name}?)" for name in nearest(key, model.model_fields, cutoff=0.7))
                raise Unclear(f"There is no field {clip(key, 40)}{near}, so nothing was done.")
            log.append(f"ignored {clip(key, 40)}")
    values = {name: _settle(model, name, offer, siblings, nested, log) for name, offer in offers.items()}
    return _validate(model, values, log)


def _is_unused(model: type[Args], name: str, value: Any) -> bool:
    field = model.model_fields[name]
    if is_marked(field, Verbatim):
        return value is None
    spelled_null = isinstance(value, str) and value.strip().lower() in ("null", "none", "undefined", "[]", "{}")
    # "None" is a word that one may well search for, but never an id.
    return is_blank(value) or (spelled_null and (str not in options(field.annotation) or name.endswith("_id")))


def _settle(
    model: type[Args], name: str, offer: dict[str, Any], siblings: Mapping[str, str], nested: Nested, log: list[str]
) -> Any:
    field = model.model_fields[name]
    if len(offer) > 1:
        # Beside the real field, an empty alias is unused and a sibling's field is that sibling's.
        filled = {key: value for key, value in offer.items() if key == name or not is_blank(value)}
        own = {key: value for key, value in filled.items() if key == name or siblings.get(squash(key)) != key}
        offer = own if not is_blank(offer.get(name)) else filled or offer
    (key, value), *others = offer.items()
    if rival := next((other for other, its in others if its != value), None):
        raise Unclear(f"{clip(key, 40)} and {clip(rival, 40)} disagree. Send only {name}.")
    if blank(name) in (value if isinstance(value, list) else [value]):
        raise Unclear(f"{name} is still {blank(name)}, so nothing was done. Put the real value in its place.")
    if key != name:
        log.append(f"{clip(key, 40)} is {name}")
    if (name in _NAMES or name.endswith("_id")) and MARKUP.search(str(value)):
        raise Unclear(f"{name} holds chat markup, so nothing was done. Send the call again with a plain value.")
    if is_marked(field, Verbatim) and isinstance(value, dict) and value:
        log.append(f"{name} written as JSON")
        return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    synonyms = {word: meant for m in field.metadata if isinstance(m, Aliases) for word, meant in m.values.items()}
    try:
        if is_marked(field, Verbatim) and options(field.annotation) == [str] and not isinstance(value, str | int):
            raise Unfit("one string")  # A list or a float has lost its spelling on the way here.
        fitted = coerce(value, field.annotation, synonyms, nested)
    except Unfit as wanted:
        raise Unclear(f"{name} must be {wanted}, not {clip(json.dumps(value, default=str), 60)}.") from None
    if type(fitted) is not type(value) or (isinstance(value, str) and fitted != value):
        log.append(f"{name} read as {type(fitted).__name__}")
    return fitted


def _validate(model: type[Args], values: dict[str, Any], log: list[str]) -> Args:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
    if missing := [str(problem["loc"][0]) for problem in problems if problem["type"] == "missing"]:
        raise Unclear(f"{' and '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing.")
    problem = problems[0]
    name = str(problem["loc"][0]) if problem["loc"] else ""
    if problem["type"].startswith("greater") and values[name] in (0, -1) and not model.model_fields[name].is_required():
        log.append(f"ignored {name}")  # 0 and -1 are how models say "no limit".
        return _validate(model, {key: value for key, value in values.items() if key != name}, log)
    if bound := _BOUNDS.get(problem["type"]):
        raise Unclear(f"{name} must be {bound.format(**problem['ctx'])}.")
    reason = clip(problem["msg"].removeprefix("Value error, "), 300).rstrip(".")
    raise Unclear(f"{name and name + ': '}{reason}.")
