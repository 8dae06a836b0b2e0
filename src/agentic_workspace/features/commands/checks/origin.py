"""Where a command ran, which turns the paths in its output into files of the workspace."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from agentic_workspace.base.system.names import from_file_url
from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.results import Frame

MAX_FRAMES = 30
_FOREIGN = re.compile(r"(^|/)(node_modules|site-packages|\.venv|\.tox|\.nox|_deps)/")


@dataclass(frozen=True)
class Origin:
    root: Path
    cwd: Path
    began: float = 0
    ended: float = math.inf
    """A report file that was written outside these times belongs to another run."""

    def name(self, path: str) -> str | None:
        """None unless it is one of the project's own files. That also keeps out whatever only looks like a path."""
        path = from_file_url(path.strip())
        # Cargo, for one, gives paths from the top of its workspace, wherever it was started.
        for folder in layouts.upwards(self.root, self.cwd):
            full = Path(os.path.normpath(folder / path))
            if full.is_relative_to(self.root) and os.path.isfile(full):
                name = full.relative_to(self.root).as_posix()
                return None if _FOREIGN.search(name) else name
        return None if os.path.isabs(path) or _FOREIGN.search(path) else self._ending_in(path)

    def frames(self, places: Iterable[tuple[str, str]]) -> list[Frame]:
        """Those of these paths and line numbers that are the project's, each once."""
        found = ((name, int(line)) for path, line in places if (name := self.name(path)))
        return list(dict.fromkeys(islice(found, MAX_FRAMES)))

    def wrote(self, path: Path) -> bool:
        try:
            return self.began <= path.lstat().st_mtime <= self.ended
        except OSError:
            return False

    def _ending_in(self, path: str) -> str | None:
        """Java and Go leave out a file's folders, and a build tool may have moved into one."""
        tail = re.sub(r"^(?:\.\.?/)+", "", path.replace("\\", "/"))
        found = [
            name for name in self._by_base_name.get(tail.rpartition("/")[2], ()) if f"/{name}".endswith(f"/{tail}")
        ]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in layouts.files(self.cwd):
            found[path.name].append(path.relative_to(self.root).as_posix())
        return found
