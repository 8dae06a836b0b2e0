"""Skills and custom commands: Markdown files whose text goes to the model when it is asked for.

They are prompt text and nothing else. None is ever read as a command, and no field in one grants anything.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agentic_workspace.apps.chat import texts
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Workspace

MAX_PER_FOLDER = 200
MAX_HEADER_CHARS = 5000
SHIPPED = Path(__file__).parent
FIXED = ("debug", "review", "test", "hand-off")
"""A project's own skill takes the place of any other that we ship."""
PROJECT_FOLDERS = (".agents", ".claude")
_HEADER = re.compile(r"---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    name: str
    origin: str
    """`user`, `built-in` or `project`."""
    for_model: bool
    """The model may load it by itself. A custom command waits until the user types it."""
    within: Workspace
    file: str

    def description(self) -> str:
        try:
            header, body = _split(self.read())
        except (Refusal, OSError) as error:
            return f"Cannot be read: {error}"
        return clip(_description(header) or body.partition("\n")[0].lstrip("# "), 200)

    def prompt(self, arguments: str = "") -> str:
        body = _split(self.read())[1]
        if not body:
            raise Refusal("INVALID_INPUT", f"{self.file} holds no instructions.")
        if "$ARGUMENTS" in body:
            return body.replace("$ARGUMENTS", arguments)
        return f"{body}\n\n{arguments}".rstrip()

    def read(self, beside: str = "") -> str:
        """Its own file, or another in its folder. Only a `SKILL.md` has a folder: any other may link to anywhere."""
        folder, _, own = self.file.rpartition("/")
        if beside not in ("", own) and own.lower() != "skill.md":
            raise Refusal("NOT_FOUND", f"The skill {self.name} has no further files. Leave file out.")
        if beside and not self.within.resolve(f"{folder}/{beside}").path.is_relative_to(self._folder()):
            raise Refusal("OUTSIDE_WORKSPACE", f"{clip(beside)} is outside the folder of the skill {self.name}.")
        return texts.read_inside(self.within, f"{folder}/{beside}" if beside else self.file)

    def _folder(self) -> Path:
        return self.within.resolve(self.file.rpartition("/")[0]).path


def find(workspace: Workspace) -> dict[str, Skill]:
    """By name. The user's own come first and a project's last, so a clone cannot replace one that they trust."""
    found: dict[str, Skill] = {}
    for origin, base in (("user", home.config_dir()), ("built-in", SHIPPED)):
        for name, path, kind in _files(base):
            real = path.resolve()  # These may be links into a dotfiles repository.
            within = Workspace(real.parent, secret=workspace.secret_patterns)
            found.setdefault(name, Skill(name, origin, kind == "skills" and origin == "user", within, f"./{real.name}"))
    for folder in PROJECT_FOLDERS:
        for name, path, kind in _files(workspace.root / folder):
            with suppress(Refusal):
                place = workspace.check_readable(workspace.resolve(str(path), near=False))
                if name not in found or (found[name].origin == "built-in" and name not in FIXED):
                    found[name] = Skill(name, "project", kind == "skills", workspace, f"./{place.name}")
    return dict(sorted(found.items()))


def _files(base: Path) -> Iterator[tuple[str, Path, str]]:
    for kind in ("skills", "commands"):
        for entry in _entries(base / kind):
            if entry.suffix.lower() == ".md":
                name, path = entry.stem, entry
            elif inner := [each for each in _entries(entry) if each.name.lower() == "skill.md"]:
                name, path = entry.name, inner[0]
            else:
                continue
            if re.fullmatch(r"\w[\w .-]{0,63}", name) and name.lower() != "readme":
                yield name.lower().replace(" ", "-"), path, kind


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(islice(folder.iterdir(), MAX_PER_FOLDER))
    except OSError:
        return []


def _split(text: str) -> tuple[str, str]:
    found = _HEADER.match(text)
    return (found[1] or "", text[found.end() :].strip()) if found else ("", text)


def _description(header: str) -> str:
    with suppress(ImportError, RecursionError, ValueError):
        import yaml

        with suppress(yaml.YAMLError):
            fields = yaml.safe_load(header[:MAX_HEADER_CHARS])
            if isinstance(fields, dict) and isinstance(text := fields.get("description"), str):
                return text
    # Headers are often not quite YAML, as when a description holds a colon.
    found = re.search(r"^[ \t]*description\s*:(.*)", header, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""
