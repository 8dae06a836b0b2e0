"""`outline` of a file or a folder. These run in a worker."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.reading import content
from agentic_workspace.features.search import kinds
from agentic_workspace.features.search.request import Outline, Request
from agentic_workspace.features.search.selection import Selection
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace

MAX_FILE_BYTES = 5_000_000
FOLDER_FILE_BYTES = 500_000
FOLDER_CHARS = 8_000_000
"""How much of a folder is parsed, and how much of the rest is read for uses."""
MOST_OF_A_FILE = 8
_NOT_CODE = re.compile(r'(?s)""".*?"""|/\*.*?(?:\*/|\Z)|(?:(?<!\S)# |//)[^\n]*')


def source_of(workspace: Workspace, name: str, most: int = MAX_FILE_BYTES) -> str | None:
    whole = content.small_text(os.path.join(workspace.root, name), most)
    return whole and content.with_line_feeds(whole)


def span(found: Definition) -> str:
    return f"{found.first}-{found.last}" if found.last > found.first else str(found.first)


def of_file(request: Request) -> Outline:
    workspace, name, budget = request.workspace, request.start, request.budget
    read = hint("inspect", "read", path=name)
    if (size := os.path.getsize(workspace.root / name)) > MAX_FILE_BYTES:
        limit = content.size_words(MAX_FILE_BYTES)
        raise Refusal("TOO_LARGE", f"{name} has {content.size_words(size)}; an outline takes {limit}. Instead: {read}")
    if (source := source_of(workspace, name)) is None:
        raise Refusal("UNSUPPORTED", f"{name} is not a text file that can be read, so it has no outline.")
    if not (found := definitions(name, source)):
        return Outline(f"No definitions found in {name}. Read it: {read}", [])
    entries = [f"{span(each)} {'  ' * len(each.parents)}{each.signature}" for each in found]
    if sum(map(len, entries)) + len(entries) > budget:
        entries = [f"{span(each)} {'  ' * len(each.parents)}{_brief(each)}" for each in found]
    guessed = "" if language_of(name) or found[0].kind == "scope" else ", judged by the look of each line"
    return Outline(f"{name}: {count(len(found), 'definition')} with their lines{guessed}:", entries)


def _brief(found: Definition) -> str:
    """The signature up to the name."""
    name = re.search(rf"(?<!\w){re.escape(found.name)}(?!\w)", found.signature)
    return found.signature[: name.end()] if name else clip(found.name)


def of_folder(request: Request) -> Outline:
    """The top-level definitions that most other files mention."""
    workspace, start, glob, budget = request.workspace, request.start, request.glob, request.budget
    deadline, takes = time.monotonic() + request.seconds * 0.7, Selection(workspace, start, glob).takes
    inside = _code([name for name, _ in walk(workspace, start) if takes(name)])
    defined, words = dict[str, list[Definition]](), dict[str, set[str]]()
    for name, source in _sources(workspace, inside, deadline):
        tops = (each for each in definitions(name, source) if all(up.kind == "scope" for up in each.parents))
        defined[name], words[name] = [each for each in tops if each.kind != "scope"], _words(source)
    if start != "." or glob:
        others = _code([name for name, _ in walk(workspace) if name not in words])
        words |= {name: _words(source) for name, source in _sources(workspace, others, deadline)}
    ranked = _most_used(defined, words)
    chosen: dict[str, list[Definition]] = {}
    for name, found in ranked:
        cost = len(_entry(found)) + 1 + (0 if name in chosen else len(name) + 1)
        if len(chosen.get(name, ())) < max(MOST_OF_A_FILE, 80 // len(defined)):
            if (budget := budget - cost) < 0:
                break
            chosen.setdefault(name, []).append(found)
    lines: list[str] = []
    for name, its in chosen.items():
        lines += [visible_line(name), *map(_entry, sorted(its, key=lambda each: each.first))]
    where, shown = "the project" if start == "." else start, sum(map(len, chosen.values()))
    if not ranked:
        return Outline(f"No definitions found in {where}. See its files: {hint('inspect', 'list', path=start)}", [])
    part = "" if len(defined) == len(inside) else f" ({len(defined):,} of {count(len(inside), 'file')} were read)"
    which = (
        count(shown, "definition") if shown == len(ranked) else f"The {shown} most used of {len(ranked):,} definitions"
    )
    return Outline(f"{which} in {where}{part}:", lines)


def _entry(found: Definition) -> str:
    return f"{span(found)} {found.signature if len(found.signature) < 70 else _brief(found)}"


def _code(names: list[str]) -> list[str]:
    """The source files, or tests and examples where there is nothing else."""
    code = list(filter(kinds.is_code, names))
    return [name for name in code if kinds.kind(name) == kinds.SOURCE] or code


def _sources(workspace: Workspace, names: list[str], deadline: float) -> Iterator[tuple[str, str]]:
    room = FOLDER_CHARS
    for name in names:
        if room < 0 or time.monotonic() > deadline:
            return
        source = "" if workspace.is_secret(name) else source_of(workspace, name, FOLDER_FILE_BYTES) or ""
        room -= len(source)
        yield name, source


def _words(source: str) -> set[str]:
    return set(re.findall(r"\w+", _NOT_CODE.sub("", source)))


def _most_used(defined: dict[str, list[Definition]], words: dict[str, set[str]]) -> list[tuple[str, Definition]]:
    """A name that several files define shares its uses among them."""
    homes = Counter(word for its in defined.values() for word in {each.name for each in its})
    users = defaultdict[str, list[str]](list)
    for name, its_words in words.items():
        for word in its_words & homes.keys():
            users[word].append(name)

    @cache
    def uses(name: str, word: str) -> float:
        if word.startswith("_"):
            return -1
        others = [user for user in users[word][:1000] if user != name]
        if word.islower() and "_" not in word:  # A plain word counts only beside the name of its module.
            module = name.rpartition("/")[2].partition(".")[0]
            return sum(module in words[user] for user in others) / (homes[word] * 4)
        return len(others) / homes[word]

    pairs = [(name, each) for name, its in defined.items() for each in its]
    return sorted(pairs, key=lambda pair: -uses(pair[0], pair[1].name))
