"""Records are dataclasses stored as JSON. Fields added after a release need a default."""

import json
from collections.abc import Callable
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

RECORDS: dict[str, tuple[type, str]] = {}
"""Each stored type by the name of its schema, with a glob of its files. `*.ndjson` files hold one a line."""


def record(name: str, glob: str) -> Callable[[type[T]], type[T]]:
    """Publishes a dataclass in `.agentic-schema/`."""

    def register(kind: type[T]) -> type[T]:
        RECORDS[name] = kind, glob
        return kind

    return register


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def age_seconds(stamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()


def dumps(value: object) -> bytes:
    """One line of ASCII JSON, which can carry even a file name that is not valid Unicode."""
    return json.dumps(value, separators=(",", ":"), default=_as_dict).encode()


def loads(kind: type[T], data: bytes) -> T:
    """Raises ValueError when `data` is no such record."""
    try:
        value: T = _adapter(kind).validate_python(json.loads(data))  # type: ignore[arg-type]
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return value


def _as_dict(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in _field_names(type(value))}  # type: ignore[arg-type]


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
