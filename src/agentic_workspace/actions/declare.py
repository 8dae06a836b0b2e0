"""Tools and their actions. The schema, repair, `help` and the reference all derive from these declarations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import signature
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from agentic_workspace.actions.effects import Effect
from agentic_workspace.actions.results import Result

Function = TypeVar("Function", bound=Callable[..., Result | Effect])


class Args(BaseModel):
    """An action's arguments. A field's `description` is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, arbitrary_types_allowed=True)


class ImpliesStep:
    """In `Annotated`: a step that is sent this field, and none that it needs itself, was meant to be this one.

    Where one of the `rivals` is sent both, the call has two meanings.
    """

    def __init__(self, *rivals: str) -> None:
        self.rivals = rivals


class Aliases:
    """In `Annotated`: other tools' names for this field and, by keyword, for its values. Never published."""

    def __init__(self, *names: str, **values: str) -> None:
        self.names = names
        self.values = values


class Verbatim:
    """In `Annotated`: text taken exactly as sent, so that an empty one is a value and markup is content."""


class Unpublished:
    """In `Annotated`: a field that is honoured but is in no profile's schema."""


class Step:
    """An item of a `list[Step]` field: a nested call to one of the same tool's `step` actions."""

    def __init__(self, action: str, args: Args) -> None:
        self.action = action
        self.args = args


@dataclass(frozen=True)
class Action:
    """`function` takes its arguments as `args`, then by name whichever it needs of `workspace`, `store`,
    `settings`, `call`, `reads`, `approvals` and `session`."""

    name: str
    help: str
    example: Mapping[str, Any]
    """Arguments of a correct call, run by the tests. A refusal shows only their names."""
    function: Callable[..., Result | Effect]
    aliases: tuple[str, ...] = ()
    gated: bool = False
    """It may return an Effect."""
    writes: bool = False
    """Not gated, but it changes the store."""
    polls: bool = False
    """Repeating it is no loop."""
    step: bool = False

    @property
    def changes(self) -> bool:
        return self.gated or self.writes

    @cached_property
    def args(self) -> type[Args]:
        model: type[Args] = signature(self.function).parameters["args"].annotation
        return model

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return tuple(name for name in signature(self.function).parameters if name != "args")


@dataclass(eq=False)
class Tool:
    name: str
    """Without the `workspace_` prefix."""
    description: str
    fields: Mapping[str, str]
    """What every profile publishes, each with a description that may be empty. `full` adds the rest."""
    order: tuple[str, ...] = ()
    """Actions to list first."""
    switches: tuple[str, ...] = ()
    """Settings that must be on."""
    open_world: bool = False
    actions: dict[str, Action] = field(default_factory=dict)

    def action(
        self,
        name: str,
        help: str,
        example: Mapping[str, Any] | None = None,
        *,
        aliases: tuple[str, ...] = (),
        gated: bool = False,
        writes: bool = False,
        polls: bool = False,
        step: bool = False,
    ) -> Callable[[Function], Function]:
        def declare(function: Function) -> Function:
            self.actions[name] = Action(name, help, example or {}, function, aliases, gated, writes, polls, step)
            rank = {known: place for place, known in enumerate(self.order)}
            self.actions = dict(sorted(self.actions.items(), key=lambda item: rank.get(item[0], len(rank))))
            return function

        return declare
