"""Each suite has a part to tune on and a part to score, and they share no task."""

import hashlib
from pathlib import Path
from typing import Literal, Protocol, TypeVar, get_args

from agentic_workspace.errors import Refusal
from agentic_workspace.store import records

Part = Literal["tuning", "scoring"]
PARTS: tuple[Part, ...] = get_args(Part)
PART_SIZE = 16


class Numbered(Protocol):
    @property
    def task_id(self) -> str:
        """Such as `Python/12`."""


Problem = TypeVar("Problem", bound=Numbered)


def read_part(kind: type[Problem], source: str, file: Path | None, part: Part) -> list[Problem]:
    """One part of a public set, whose `file` has a JSON object on each line.

    Tasks are ordered by the hash of their number, so nobody chose them, and the parts are the same in every language.
    """
    if file is None:
        raise Refusal("INVALID_INPUT", f"This suite needs --tasks FILE, with the tasks of {source}.")
    found = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        try:
            found += [records.loads(kind, line.encode())] if line.strip() else []
        except ValueError:
            raise Refusal("INVALID_INPUT", f"Line {number} of {file} is no {source} task.") from None
    found.sort(key=lambda each: hashlib.sha256(each.task_id.partition("/")[2].encode()).digest())
    found = found[:PART_SIZE] if part == "scoring" else found[PART_SIZE : 2 * PART_SIZE]
    if not found:
        raise Refusal("INVALID_INPUT", f"{file} has too few tasks for a {part} part.")
    return found
