"""Fitting a list into an answer."""

from typing import Any

from agentic_workspace.errors import Refusal, hint


def check_offset(offset: int, total: int) -> None:
    if offset >= total > 0:
        raise Refusal("INVALID_INPUT", f"offset {offset} is past the end: there are {total:,}. Leave it out to start.")


def onward(action: str, fields: dict[str, Any], reached: int, total: int) -> str:
    """The call for the next page, if there is one."""
    if reached >= total:
        return ""
    return f"{total - reached:,} more: {hint('inspect', action, **(fields | {'offset': reached}))}"
