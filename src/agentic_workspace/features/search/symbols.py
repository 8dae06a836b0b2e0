"""Where a name is defined, and where it is used. This runs in a worker."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.text import numbered
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import hint
from agentic_workspace.features.search import kinds, matches
from agentic_workspace.features.search.outline import source_of, span
from agentic_workspace.features.search.request import Named, Outline, Request, excerpt
from agentic_workspace.features.syntax import definitions
from agentic_workspace.features.syntax.definitions import Definition
from agentic_workspace.features.syntax.languages import language_of, parser
from agentic_workspace.files.rules import is_under

MAX_CHARS = 8_000_000
MAX_USES = 5000
_KEYWORDS = r"^(?:(?:async|def|class|function|func|fn|struct|enum|trait|interface|type|const)\s+)+"


def locate(request: Request) -> Outline:
    """`request.query` is a name, or a member with its owner: `Cart.total`, `Cart::total`."""
    owner, word = _split(request.query)
    deadline = time.monotonic() + request.seconds * 0.7
    counts, complete = matches.counted(request._replace(query=word, regex=False, seconds=request.seconds / 2))
    names = sorted(filter(kinds.is_code, counts), key=kinds.order)
    defined: list[tuple[str, Definition]] = []
    used: list[tuple[str, str]] = []
    room, whole = MAX_CHARS, re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    for name in names:
        if room < 0 or time.monotonic() > deadline:
            complete = False
            break
        if (source := source_of(request.workspace, name)) and whole.search(source):
            room -= len(source)
            here, lines = _examine(name, source, word, whole)
            defined += [(name, each) for each in here]
            used += [(name, line) for line in lines]
    if not defined and not used:
        instead = hint("inspect", "semantic_search", query=clip(request.query))
        return Outline(f"No code has the name {clip(word)}. By topic: {instead}", [])
    owned = [each for each in defined if owner and _belongs(*each, owner)] or defined
    part = "" if complete else " in the files that could be parsed within the limit"
    summary = f"{clip(word)} has {count(len(owned), 'definition')} and {count(len(used), 'use')}{part}:"
    return Outline(summary, [_defined(*each) for each in owned] + list(_uses(used[:MAX_USES])))


def defined(request: Request, within: str) -> Named:
    """The definitions at or below the path `within`, and the mentions in the whole project."""
    owner, word = _split(request.query)
    deadline = time.monotonic() + request.seconds
    exact = rf"\b{re.escape(word)}\b" if re.fullmatch(r"\w+", word) else re.escape(word)
    counts, complete = matches.counted(request._replace(query=exact, regex=True))
    mentions = {name: counts[name] for name in sorted(filter(kinds.is_code, counts), key=kinds.order)}
    # Parsing every file that has a common word would take seconds.
    in_python = re.compile(rf"(?m)(?:def|class|type)\s+{re.escape(word)}\b|^{re.escape(word)}\s*[:=]")
    found = []
    for name in (name for name in mentions if _lies_in(request.workspace.root, name, within)):
        if time.monotonic() > deadline:
            complete = False
            break
        source = source_of(request.workspace, name) or ""
        if (owner in source or owner in name) and (language_of(name) != "python" or in_python.search(source)):
            here = (each for each in definitions.definitions(name, source) if _defines(each, word))
            found += [(name, each) for each in here if not owner or _belongs(name, each, owner)]
    bodies = [(name, each) for name, each in found if each.kind != "value" or language_of(name) not in ("c", "cpp")]
    return Named(word, owner, mentions, bodies or found, complete)


def _lies_in(root: Path, name: str, within: str) -> bool:
    """Only the disk can tell whether two spellings that differ in letter case are one folder."""
    if within == ".":
        return True
    start = name.split("/")[: within.count("/") + 1]
    return is_under(name, [within]) and root.joinpath(*start).samefile(root / within)


def _split(query: str) -> tuple[str, str]:
    """The owner, if any, and the name itself."""
    words = re.findall(r"[\w$]+", re.sub(_KEYWORDS, "", query).partition("(")[0]) or [query]
    return "".join(words[-2:-1]), words[-1]


def _defines(found: Definition, word: str) -> bool:
    return found.name == word and not found.signature.startswith("impl")


def _examine(name: str, source: str, word: str, whole: re.Pattern[str]) -> tuple[list[Definition], list[str]]:
    language = language_of(name)
    tree = parser(language).parse(source.encode(errors="replace")) if language else None
    every = definitions.of_tree(language, tree) if language and tree else definitions.definitions(name, source)
    here = [each for each in every if _defines(each, word)]
    taken, lines = {each.line for each in here}, []
    for row, line in enumerate(source.split("\n")):
        for found in whole.finditer(line) if word in line and row + 1 not in taken else ():
            point = row, len(line[: found.start()].encode(errors="replace"))
            node = tree and tree.root_node.descendant_for_point_range(point, (row, point[1] + 1))
            if not node or not re.search("comment|string|text", node.type):
                lines.append(numbered(row + 1, excerpt(line, found.start(), 160)))
                break
    return here, lines


def _belongs(name: str, found: Definition, owner: str) -> bool:
    """To a class, a Go receiver, a C++ scope or a module of that name."""
    before = re.findall(r"\w+", re.split(rf"\b{re.escape(found.name)}\b", found.signature)[0])
    module = [] if found.parents else re.split(r"[/.]", name)[-3:-1]
    return owner in (*(parent.name for parent in found.parents), *before, *module)


def _defined(name: str, found: Definition) -> str:
    inside = f" (in {clip(found.parents[-1].name)})" if found.parents else ""
    return f"Defined in {visible_line(name)}, {span(found)}: {found.signature}{inside}"


def _uses(used: list[tuple[str, str]]) -> Iterator[str]:
    for place, (name, line) in enumerate(used):
        yield line if place and used[place - 1][0] == name else f"Used in {visible_line(name)}\n{line}"
