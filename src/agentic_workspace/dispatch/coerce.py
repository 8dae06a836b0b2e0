"""Repairs one value by its declared type. A text field is never parsed: `[]` and `null` are valid file contents."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Literal, get_args, get_origin

from agentic_workspace.actions import Args, Step
from agentic_workspace.base.texts.words import SWITCHES
from agentic_workspace.dispatch.listing import options
from agentic_workspace.errors import Refusal

MAX_PYTHON_CHARS = 1_000_000
MAX_OPERATIONS = 5000
Nested = Callable[[Any, Mapping[str, Any]], Any]


class Unfit(ValueError):
    """Says what the value should have been."""


@lru_cache(maxsize=2048)
def _squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def squash(name: object) -> str:
    """A name without its letter case or word separators."""
    return _squash(str(name)[:100])


def is_blank(value: object) -> bool:
    return value is None or value in ("", [], {})


def parse_text(text: str) -> Any:
    """A list or an object sent as text, in JSON or Python spelling. None when it is neither."""
    text = text.strip()
    if not text.startswith(("[", "{", "(")):
        return None
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if len(text) > MAX_PYTHON_CHARS:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list | dict) else None


def coerce(value: Any, annotation: Any, synonyms: Mapping[str, str], nested: Nested) -> Any:
    """`nested` repairs an object inside the value."""
    if annotation in (str, bool) and type(value) is annotation:
        return value
    kinds = options(annotation)
    structured = [kind for kind in kinds if get_origin(kind) in (list, dict) or _is_object(kind)]
    if structured and isinstance(value, str) and (parsed := parse_text(value)) is not None:
        value = parsed
    kinds.sort(key=lambda kind: not _is_already(value, kind))
    problems = []
    for kind in kinds:
        try:
            return _coerce(value, kind, synonyms, nested)
        except Unfit as problem:
            problems.append(problem)
    raise problems[0]


def _is_object(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Args | Step)


def _is_already(value: Any, kind: Any) -> bool:
    return type(value) is (dict if _is_object(kind) else get_origin(kind) or kind)


def _coerce(value: Any, kind: Any, synonyms: Mapping[str, str], nested: Nested) -> Any:
    if get_origin(kind) is list:
        item = get_args(kind)[0]
        if isinstance(value, str) and int in options(item) and re.fullmatch(r"[\d\s,#]+", value):
            value = re.findall(r"\d+", value)
        elif isinstance(value, str) and value.lstrip().startswith(('["', "['", "[{")):
            raise Unfit("a valid JSON list")
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_OPERATIONS and item is Step:
            raise Refusal("TOO_LARGE", f"One transaction may have {MAX_OPERATIONS:,} operations. Send them in parts.")
        return [coerce(each, item, synonyms, nested) for each in items if each is not None]
    if _is_object(kind) or get_origin(kind) is dict:
        if not isinstance(value, dict):
            raise Unfit("an object")
        return nested(kind, value) if _is_object(kind) else value
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if kind is str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise Unfit("text")
        return str(value)
    word = str(value).strip().lower()
    if kind is bool:
        if word not in SWITCHES:
            raise Unfit("true or false")
        return SWITCHES[word]
    if kind in (int, float):
        if not re.fullmatch(r"#?[-+]?\d{1,15}(\.0*)?" if kind is int else r"[-+]?\d{1,15}(\.\d*)?", word, re.ASCII):
            raise Unfit("a whole number" if kind is int else "a number")
        return kind(float(word.lstrip("#")))
    if get_origin(kind) is Literal:
        known = {squash(name): meant for name, meant in synonyms.items()} | {squash(c): c for c in get_args(kind)}
        if squash(word) not in known:
            raise Unfit("one of " + ", ".join(get_args(kind)))
        return known[squash(word)]
    return value
