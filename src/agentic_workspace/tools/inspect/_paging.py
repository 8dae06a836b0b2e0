"""Fitting a list into an answer."""

from typing import Any

from agentic_workspace.actions import Args, Result
from agentic_workspace.base.texts import fitting
from agentic_workspace.errors import Refusal, hint


def given(args: Args) -> dict[str, Any]:
    """The fields that differ from their defaults, to repeat in the call for the next page."""
    return args.model_dump(exclude_defaults=True)


def check_offset(offset: int, total: int) -> None:
    if offset >= total > 0:
        raise Refusal("INVALID_INPUT", f"offset {offset} is past the end: there are {total:,}. Leave it out to start.")


def onward(action: str, args: Args, reached: int, total: int) -> str:
    """The call for the next page, if there is one."""
    if reached >= total:
        return ""
    return f"{total - reached:,} more: {hint('inspect', action, **(given(args) | {'offset': reached}))}"


def page(action: str, args: Args, summary: str, entries: list[str], offset: int, budget: int) -> Result:
    check_offset(offset, len(entries))
    shown = fitting.first_lines(entries[offset:], budget)
    more = onward(action, args, offset + len(shown), len(entries))
    return Result(summary, "\n".join(shown), more, data={"total": len(entries)})
