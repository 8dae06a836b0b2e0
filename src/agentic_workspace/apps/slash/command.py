"""What a slash command is. Help, completion and each program's own list all come from these values."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

Place = Literal["terminal", "editor", "lmstudio"]
EVERYWHERE: frozenset[Place] = frozenset({"terminal", "editor", "lmstudio"})
TERMINAL: frozenset[Place] = frozenset({"terminal"})
"""For a command that would put another conversation behind the one that a window shows."""
NOT_LM_STUDIO: frozenset[Place] = frozenset({"terminal", "editor"})
"""For what LM Studio has its own controls for, or what would last for only one reply there."""
Run = TypeVar("Run")


@dataclass(frozen=True)
class Command(Generic[Run]):
    name: str
    usage: str
    help: str
    run: Run
    where: frozenset[Place] = EVERYWHERE
    repeatable: bool = True
    """False if sending it again, as LM Studio's Regenerate does, would act on something else."""
    common: bool = False
    """A plain `/help` lists it."""
    yields_to_skill: bool = False
    """A skill of the same name takes its place. Many users have a /commit of their own."""
    aliases: tuple[str, ...] = ()
