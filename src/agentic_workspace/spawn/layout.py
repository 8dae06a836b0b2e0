"""What a confined command may touch, as a value that each operating system's sandbox translates."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Access = Literal["write", "read", "hide", "refuse"]
"""A hidden path looks empty where the system can do that. Opening a refused file always fails."""


class Layout(NamedTuple):
    """All else is readable. Paths are real and exist; the rule on the deepest one wins."""

    rules: Mapping[Path, Access]
    network: bool
    redirect: tuple[Path, Path] | None = None
    """A folder, and the path at which it is seen. Only a sandbox that `CAN_REDIRECT` heeds it."""
    temporary: Mapping[Path, Path] = {}
    """For `/tmp` and its like, the folder that is seen there, with that folder's access. It needs `CAN_REDIRECT`."""
    links: Mapping[Path, Path] = {}
    """Symbolic links that must still lead to their targets when the folder that holds them is hidden."""

    def ordered(self) -> list[tuple[Path, Access]]:
        return sorted(self.rules.items(), key=lambda rule: (len(rule[0].parts), rule[0]))

    def access(self, path: Path) -> Access:
        return next((self.rules[each] for each in (path, *path.parents) if each in self.rules), "read")

    def pinned(self) -> list[Path]:
        """Writable folders above a protected path. Renaming one would free that path's name for another file."""
        above = {folder for path, access in self.rules.items() if access != "write" for folder in path.parents}
        return sorted(folder for folder in above - self.rules.keys() if self.access(folder) == "write")

    def passages(self) -> list[Path]:
        """Hidden folders above a visible path. Build tools list each folder on their way to the project."""
        visible = (path for path, access in self.rules.items() if access in ("read", "write"))
        above = {folder for path in visible for folder in path.parents}
        return sorted(folder for folder in above if self.access(folder) == "hide")


class Confinement(NamedTuple):
    wrap: Callable[[Sequence[str], Path | str], list[str]]
    """Turns a command's words and folder into the words that run it confined."""
    env: Mapping[str, str]
    """To add to the command's environment."""
    note: str = ""
    """What could not be protected."""
