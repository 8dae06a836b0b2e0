"""Errors that a language server finds: in some files, or new since an edit."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, islice

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.navigation import pool
from agentic_workspace.features.navigation.kinds import Absent, kind_of
from agentic_workspace.features.navigation.server import KEPT_OPEN, Problem, Server
from agentic_workspace.features.navigation.sources import MAX_FILE_BYTES, Source, Sources
from agentic_workspace.features.reading import content
from agentic_workspace.features.search.selection import Selection
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store.showing import Shown

RECEIPT_SECONDS = 1.0
MAX_NEW = 3
MAX_EDITED = 20
MAX_CALLERS = 20
MAX_CHECKED = 500
MESSAGE_CHARS = 160


def line_of(problem: Problem) -> str:
    message = clip(problem.message.partition("\n")[0], MESSAGE_CHARS)
    return visible_line(f"{problem.name}, line {problem.line}: {message}")


def files_in(workspace: Workspace, path: str, glob: str) -> list[str]:
    place = workspace.check_readable(workspace.existing(path))
    if not place.path.is_dir():
        return [place.name]
    selection = Selection(workspace, place.name, glob)
    return [name for name, _ in walk(workspace, place.name) if kind_of(name) and selection.takes(name)]


def in_files(
    workspace: Workspace, settings: Settings, call: Call, names: Sequence[str]
) -> tuple[list[Problem], int, list[str]]:
    """The errors, how many files were checked, and what may be missing."""
    sources, found, checked, reasons = Sources(workspace), list[Problem](), 0, list[str]()
    for alike in _by_server(names[:MAX_CHECKED]):
        try:
            with pool.server_for(alike[0], workspace, settings, call) as server:
                waiting = filter(None, map(sources.get, alike))
                while batch := list(islice(waiting, KEPT_OPEN)):
                    found += server.problems(batch, call)
                    checked += len(batch)
                if server.warning:
                    reasons.append(server.warning)
                if server.kind.blind_spot:
                    reasons.append(f"{server.kind.blind_spot} For all: {hint('command', 'check')}")
        except Absent as why:
            reasons.append(str(why))
    if len(names) > MAX_CHECKED:
        reasons.append(f"One call checks {MAX_CHECKED} files.")
    return found, checked, reasons


def caused(workspace: Workspace, settings: Settings, call: Call, shown: Sequence[Shown]) -> list[Problem]:
    """By an edit that has landed. Nothing, unless both the state before and the state after are known in time."""
    call = replace(call, deadline=min(call.deadline, time.monotonic() + RECEIPT_SECONDS))
    edited = {each.change.path: each for each in shown if _is_checked(each, workspace)}
    if len(edited) > MAX_EDITED:
        return []
    found: list[Problem] = []
    for alike in _by_server(edited):
        with suppress(Absent, Refusal, OSError), pool.server_for(alike[0], workspace, settings, call) as server:
            if not server.warning:  # What it could not load would show up as errors.
                found += _new(server, workspace, call, [edited[name] for name in alike])
    return found[:MAX_NEW]


def _new(server: Server, workspace: Workspace, call: Call, edited: Sequence[Shown]) -> list[Problem]:
    before = [Source(each.change.path, each.old.text if each.old else "") for each in edited]
    after = [Source(each.change.path, each.new.text if each.new else "") for each in edited]
    callers = list(islice(_callers(server, workspace, call, before, after), MAX_CALLERS))
    if not (now := server.problems([*after, *callers], call)):
        return []
    try:
        earlier = server.problems([*before, *callers], call)
    finally:
        server.close([source.name for source in before])
    # Of errors that read alike, the old ones are first taken to be those on a line whose text is unchanged.
    old_sources, new_sources = ({each.name: each for each in (*files, *callers)} for files in (before, after))
    same_line = Counter(_key(each, old_sources) for each in earlier)
    moved = [each for each in now if not _take(same_line, _key(each, new_sources))]
    anywhere = Counter(key[:2] for key in same_line.elements())
    return list(dict.fromkeys(each for each in moved if not _take(anywhere, (each.name, each.message))))


def _key(problem: Problem, sources: dict[str, Source]) -> tuple[str, ...]:
    return problem.name, problem.message, sources[problem.name].lines[problem.line - 1].strip()


def _take(counts: Counter[tuple[str, ...]], key: tuple[str, ...]) -> bool:
    if is_there := counts[key] > 0:
        counts[key] -= 1
    return is_there


def _callers(
    server: Server, workspace: Workspace, call: Call, before: Sequence[Source], after: Sequence[Source]
) -> Iterator[Source]:
    """Other files that have the name of a definition which the edit removed or gave another signature."""
    words = {word for old, new in zip(before, after, strict=True) for word, _ in _changed_signatures(old, new)}
    edited, sources = {source.name for source in after}, Sources(workspace)
    enough = time.monotonic() + call.remaining() / 2
    for name, entry in walk(workspace) if words else ():
        if time.monotonic() > enough:
            return
        if kind_of(name) is server.kind and name not in edited:
            whole = content.small_text(entry.path, MAX_FILE_BYTES) or ""
            source = sources.get(name) if any(word in whole for word in words) else None
            if source and any(True for word in words for _ in source.occurrences(word)):
                yield source


def _changed_signatures(old: Source, new: Source) -> set[tuple[str, str]]:
    return _signatures(old.name, old.text) - _signatures(new.name, new.text)


@lru_cache(maxsize=4)
def _signatures(name: str, whole: str) -> set[tuple[str, str]]:
    """Cached, since one edit's new text is mostly the next one's old text."""
    return {(_called_as(each), each.signature) for each in definitions(name, whole)}


def _called_as(definition: Definition) -> str:
    is_constructor = definition.name in ("__init__", "constructor") and definition.parents
    return definition.parents[-1].name if is_constructor else definition.name


def _is_checked(shown: Shown, workspace: Workspace) -> bool:
    """A moved file brings its old errors along, under a name that never had them."""
    change = shown.change
    is_text = change.after.kind == "file" and shown.new and change.after.size <= MAX_FILE_BYTES
    return bool(is_text and not shown.moved_from and kind_of(change.path) and not workspace.is_secret(change.path))


def _by_server(names: Iterable[str]) -> list[list[str]]:
    return [list(group) for _, group in groupby(sorted(names, key=_server_title), _server_title)]


def _server_title(name: str) -> str:
    return kind.title if (kind := kind_of(name)) else ""
