"""Changes a value, such as a version, wherever the project states it."""

import re
from collections.abc import Iterator

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring.project import Edits, Index, Project, Refactoring, by_urgency, is_record

MAX_PLACES = 200
_VERSION = re.compile(r"\d+\.\d+(?:\.\d+[\w.+-]*)?")
_HISTORY = re.compile(
    r"(?i)version(?:added|changed)|deprecated|since|(?:added|new|changed|removed|fixed) in|before|prior to"
)
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "setup.cfg", "setup.py")
_SECTION = re.compile(r"""(?m)^\[.*\]|^ {0,4}"\w+": \{|^ {0,4}\},?$|</?(?:dependency|plugin|parent)>""")


def change_value(project: Project, old: str, new: str, key: str = "") -> Refactoring:
    """`key` is a word that stands on the lines that are meant. A common value, such as 30, needs one.

    Changelogs, lock files, other packages' versions and addresses that do not name the project are left alone.
    """
    old, new = old.strip(), new.strip()
    if _VERSION.fullmatch(old.removeprefix("v")):
        old, new = old.removeprefix("v"), new.removeprefix("v")
    if not old or not new or old == new or "\n" in old + new:
        raise Refusal("INVALID_INPUT", "The old and the new value must be two different texts of one line.")
    index = Index(project)
    is_version = (
        bool(_VERSION.fullmatch(old)) and (not key or "version" in key.lower()) and (old.count(".") > 1 or bool(key))
    )
    titles = _project_names(index)
    edits: Edits = {}
    left: list[tuple[str, bool]] = []
    for name in (name for name in index.names if not is_record(name)):
        text = index.text(name)
        for match in _statements(text, old):
            if _is_meant(text, match, key, titles, is_version):
                edits.setdefault(name, []).append(Span(*match.span(), new))
            else:
                left.append((index.place(name, match.start()), False))
        if is_version and (as_numbers := list(_as_numbers(text, old, new))):
            edits.setdefault(name, []).extend(as_numbers)
    places = [index.place(name, span.start) for name, spans in edits.items() for span in spans]
    if not places:
        others = f" It stands at {some(by_urgency(left))}, where it seems to mean something else." if left else ""
        raise Refusal("NOT_FOUND", f"The project does not state {clip(old)}.{others}")
    is_common = not is_version and bool(re.fullmatch(r"-?\d{1,3}|\d\.\d+|[A-Za-z]{1,8}", old))
    if len(places) > MAX_PLACES or (is_common and not key and places[1:]):
        raise Refusal(
            "AMBIGUOUS_MATCH",
            f"{clip(old)} stands in {len(places):,} places: {some(places)}. Say what it is the value of.",
        )
    texts = index.applied(edits)
    evidence = (
        f"{clip(old)} is now {clip(new)} in {count(len(places), 'place')} ({some(texts)}), with no new syntax error."
    )
    return Refactoring(texts, evidence, leftovers=by_urgency(left))


def _statements(text: str, value: str) -> Iterator[re.Match[str]]:
    """Where the value stands whole: 1.2 is not in 1.2.3, but it is in v1.2 and at the end of a sentence."""
    if value in text:
        yield from re.finditer(rf"(?:(?<![\w.])|(?<=\bv)){re.escape(value)}(?!\w|\.\d|-(?:alpha|beta|rc|dev))", text)


def _is_meant(text: str, match: re.Match[str], key: str, titles: set[str], is_version: bool) -> bool:
    start = text.rfind("\n", 0, match.start()) + 1
    before, after = (
        text[max(start, match.start() - 300) : match.start()],
        text[match.end() : match.end() + 300].partition("\n")[0],
    )
    line = _folded(before + after)
    address = re.search(r"\w+://\S*$", before)
    if address and not re.search(r"//(?:localhost|127\.0\.0\.1)", address[0]):
        whole = _folded(address[0] + after.partition(" ")[0])
        return any(title in whole for title in titles) and (is_version or _folded(key) in line)
    if not is_version:
        return _folded(key) in line
    if pinned := re.search(r"([\w.-]+)(?:\[[\w,]*\])?\s*(?:[=<>~!]=|@)\s*v?$", before):
        return _folded(pinned[1]) in titles or "version" in pinned[1].lower()
    sections = _SECTION.findall(text, 0, match.start())
    is_foreign = bool(sections) and bool(re.search(r"(?i)^(?!</).*(?:dependenc|plugin|parent|engines)", sections[-1]))
    names_us = any(title in line for title in titles)
    if _HISTORY.search(before) or (is_foreign and not names_us):
        return False
    return names_us or "version" in line or "release" in line or line in ("", "v")


def _as_numbers(text: str, old: str, new: str) -> Iterator[Span]:
    """As in `VERSION = (1, 2, 0)`."""
    if not re.fullmatch(r"[\d.]+", old + new):
        return
    numbers = ", ?".join(old.split("."))
    for match in re.finditer(rf"(?im)^[\w ]*version\w*(?::[^=\n]+)? = [(\[]({numbers})(?:[)\]]|, ?['\"])", text):
        yield Span(*match.span(1), ", ".join(new.split(".")))


def _project_names(index: Index) -> set[str]:
    manifests = (index.text(name) for name in index.names if name.rpartition("/")[2] in _MANIFESTS)
    found = (re.search(r"""(?m)^\s*"?name"?\s*[:=]\s*["']?(?:@[\w.-]+/)?([\w.-]+)""", text) for text in manifests)
    return {_folded(match[1]) for match in found if match} - {""}


def _folded(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
