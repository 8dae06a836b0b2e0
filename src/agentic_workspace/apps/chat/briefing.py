"""What the model is told before the first message: the project's instructions, the memories, and the skills."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.apps.chat import mentions, texts
from agentic_workspace.apps.chat.library import Skill
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts import text as codec
from agentic_workspace.errors import Refusal
from agentic_workspace.features import notes
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store

INSTRUCTION_FILES = ("agents.md", "claude.md")
MAX_IMPORTS = 20
_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1|`[^`\n]*`", re.DOTALL | re.MULTILINE)


class Part(NamedTuple):
    name: str
    text: str


class Briefing(NamedTuple):
    text: str
    warnings: list[str]
    rules: str = ""
    """`text` without the skills."""


def user_memory() -> Path:
    return home.config_dir() / "MEMORY.md"


def remember(fact: str) -> None:
    """Adds a line to the user's memory, in whatever encoding the file already has."""
    path = user_memory()
    path.parent.mkdir(parents=True, exist_ok=True)
    old = codec.decode(path.read_bytes() if path.exists() else b"")
    if old is None:
        raise Refusal("UNSUPPORTED", f"{path} is not text.")
    end = "\r\n" if "\r\n" in old.text else "\n"
    line = ("" if old.text[-1:] in ("", "\n") else end) + f"- {' '.join(fact.split())}{end}"
    try:
        data = line.encode(old.encoding.name)
    except UnicodeEncodeError:
        raise Refusal("UNSUPPORTED", f"{path} is {old.encoding.name}, which cannot hold that text.") from None
    with open(path, "ab") as file:
        file.write(data)


def gather(workspace: Workspace, skills: Iterable[Skill], room: int) -> Briefing:
    """Within about `room` characters. Short parts stay whole, and long ones share what is left."""
    warnings: list[str] = []
    listed = "\n".join(f"{skill.name}: {skill.description()}" for skill in skills if skill.for_model)
    skills_part = Part("Skills, which use_skill loads", listed)
    parts = [part for part in (*_files(workspace, warnings), skills_part) if part.text]
    kept = {}
    for part, share in zip(parts, fitting.shares(room, [len(part.text) for part in parts]), strict=True):
        kept[part] = part.text
        if len(part.text) > share:
            kept[part] = part.text[:share].rsplit("\n", 1)[0] + "\n(The rest is cut.)"
            warnings.append(f"{part.name}: only {share:,} of {len(part.text):,} characters fit in this context.")
    rules = "\n\n".join(kept[part] for part in parts if part is not skills_part)
    return Briefing("\n\n".join(f"## {part.name}\n{kept[part]}" for part in parts), warnings, rules)


def _files(workspace: Workspace, warnings: list[str]) -> Iterator[Part]:
    names = {path.name.lower(): path.name for path in workspace.root.glob("*.[mM][dD]")}
    name = next((names[wanted] for wanted in INSTRUCTION_FILES if wanted in names), "")
    readers: dict[str, Callable[[], str]] = {
        "The user's memory": lambda: texts.read(user_memory()) if user_memory().exists() else "",
        name: lambda: name and texts.read_inside(workspace, name),
        "Project memory": lambda: notes.memory(Store(workspace.root)).strip(),
    }
    for title, reader in readers.items():
        try:
            yield (part := Part(title, reader()))
            if title == name:
                yield from _imports(workspace, part, warnings)
        except (Refusal, OSError) as error:
            warnings.append(f"{title} was not loaded. {error}")


def _imports(workspace: Workspace, guide: Part, warnings: list[str]) -> Iterator[Part]:
    """The files that `guide` names as `@path` outside code, and those that they name in turn, each once."""
    seen, unread = {guide.name}, deque([guide])
    while unread:
        part = unread.popleft()
        folder = posixpath.dirname(part.name)
        for mention in mentions.reads(_CODE.sub("", part.text), workspace.root / folder, MAX_IMPORTS):
            path = mention["path"]
            name = path if path.startswith("~") else posixpath.normpath(posixpath.join(folder, path))
            if name in seen or mention["action"] != "read":
                continue
            if len(seen) > MAX_IMPORTS:
                warnings.append(f"{name} was not loaded: {guide.name} may import {MAX_IMPORTS} files.")
                return
            seen.add(name)
            try:
                unread.append(Part(name, texts.read_inside(workspace, name)))
                yield unread[-1]
            except (Refusal, OSError) as error:
                warnings.append(f"{name}, which {part.name} imports, was not loaded. {error}")
