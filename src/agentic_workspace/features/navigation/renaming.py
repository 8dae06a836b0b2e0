"""`rename_symbol`: a rename by the language server, or else by syntax, checked and made as edits of one draft."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.edits import paths
from agentic_workspace.features.edits.draft import Draft
from agentic_workspace.features.navigation.kinds import Absent, Missing, kind_of
from agentic_workspace.features.navigation.naming import MAX_STUDIED, Lookup, Target
from agentic_workspace.features.navigation.server import Server
from agentic_workspace.features.navigation.sources import Place, Source
from agentic_workspace.features.refactoring import collisions, renaming
from agentic_workspace.features.refactoring.project import Index, by_urgency, family_of, occurrences
from agentic_workspace.features.refactoring.renaming import Renaming, Symbol
from agentic_workspace.features.syntax.definitions import definitions
from agentic_workspace.files.walk import walk

MAX_LISTED = 8
_MAY_NAME_CODE = (".toml", ".cfg", ".ini", ".yaml", ".yml", "package.json", "Procfile", "Dockerfile", ".md", ".rst")
Edits = dict[str, set[Span]]


class _Project:
    """The workspace as a refactoring sees it, with each file's line ends as they are."""

    def __init__(self, draft: Draft, lookup: Lookup) -> None:
        self._draft, self._lookup = draft, lookup

    @cached_property
    def names(self) -> list[str]:
        return [name for name, entry in walk(self._draft.workspace) if entry.is_file(follow_symlinks=False)]

    def text(self, name: str) -> str:
        self._draft.tick()
        source = self._lookup.sources.get(name)
        return source.text if source else ""


def rename(draft: Draft, path: str, old: str, new: str) -> None:
    lookup = Lookup(draft.workspace, draft.settings, draft.call, old, path)
    word, new = lookup.named.word, new.strip().removeprefix(f"{lookup.named.owner}.")
    target = _only_target(lookup, new)
    collisions.check_name(target.source.name, new, is_member="." in target.title)
    _check_free(target, word, new)
    if not lookup.named.is_complete or len(lookup.named.mentions) > MAX_STUDIED:
        raise Refusal("TOO_LARGE", f"A rename takes a word that {MAX_STUDIED} files have at most. Nothing was changed.")
    project, family = _Project(draft, lookup), family_of(target.source.name)
    index = Index(
        project, (name for name in project.names if family_of(name) == family or name.endswith(_MAY_NAME_CODE))
    )
    try:
        planned = _by_server(lookup, index, target, new)
    except Missing as why:
        planned = _by_syntax(index, target, new, why)
        draft.notes.append("There is no language server, so it was renamed by syntax.")
    except Absent as why:
        raise _would_guess(target, new, str(why)) from None
    for name, spans in planned.edits.items():
        document, source = draft.open(name), lookup.sources.get(name)
        if not source or document.text != source.text:
            raise Refusal("STALE", f"{clip(name, 200)} changed meanwhile, so nothing was renamed. Send it again.")
        draft.edit(document, sorted(set(spans)))
    for name, moved in planned.moves.items():
        paths.move(draft, name, moved, into=False)
    draft.notes.append(f"Renamed {target.title} in {count(sum(map(len, planned.edits.values())), 'place')}.")
    if planned.leftovers:
        draft.notes.append(
            f"Check these, which still say {word} and may mean it: {some(planned.leftovers, MAX_LISTED)}"
        )


def _by_server(lookup: Lookup, index: Index, target: Target, new: str) -> Renaming:
    word = lookup.named.word
    with lookup.server(target.source.name) as server:
        # Shown our own decoding, it counts columns as we do, whatever a file's encoding.
        server.study(mentions := lookup.mentions(server), lookup.for_server)
        edits = _edits(lookup, server, target, new)
        for name, spans in _beyond_the_server(index, target, new).items():
            edits.setdefault(name, set()).update(spans)
        for name, found in edits.items():
            collisions.check_free(index, name, word, new, (span.start for span in found))
        left = list(_left(lookup, server, index, mentions, edits))
    for name in (name for name in index.mentioning(word) if not family_of(name)):
        renamed = {span.start for span in edits.get(name, ())}
        starts = (match.start() for match in occurrences(index.text(name), word))
        left += [(index.place(name, start), False) for start in starts if start not in renamed]
    return Renaming({name: list(spans) for name, spans in edits.items()}, by_urgency(left), {})


def _beyond_the_server(index: Index, target: Target, new: str) -> dict[str, list[Span]]:
    """Python names a definition in places where no server looks: re-exports, entry points and `mock.patch`."""
    if family_of(target.source.name) != "python":
        return {}
    owner, _, word = target.title.rpartition(".")
    if not owner:
        return renaming.planned(index, Symbol(target.source.name, "", word), new).edits
    return renaming.in_import_paths(index, [target.source.name], target.title, new)


def _by_syntax(index: Index, target: Target, new: str, why: Missing) -> Renaming:
    try:
        return renaming.planned(index, renaming.find(index, target.title, target.source.name), new)
    except Refusal as refusal:
        if refusal.code in ("ALREADY_EXISTS", "INVALID_INPUT", "TIMEOUT"):
            raise
        raise _would_guess(target, new, f"{refusal.message} {why}") from None


def _would_guess(target: Target, new: str, cause: str) -> Refusal:
    way = hint("edit", "replace", glob=..., search=target.title.rpartition(".")[2], replace=new, all=True)
    return Refusal("UNAVAILABLE", f"Nothing was renamed, since it would be a guess. {cause}\nAs text: {way}")


def _only_target(lookup: Lookup, new: str) -> Target:
    targets = lookup.targets()
    constructor = f".{lookup.named.word}.{lookup.named.word}"
    targets = [each for each in targets if not f".{each.title}".endswith(constructor)] or targets
    if not targets:
        way = hint("inspect", "outline", query=lookup.named.word)
        raise Refusal("NOT_FOUND", f"No definition of {clip(lookup.query)} was found. See where the word is: {way}")
    if targets[1:]:
        first = targets[0]
        way = hint("edit", "rename_symbol", path=..., search=..., replace=new)
        listed = "\n".join(each.label() for each in targets[:MAX_LISTED])
        problem = f"{clip(lookup.query)} has {len(targets)} definitions, so nothing was renamed:\n{listed}"
        raise Refusal("AMBIGUOUS_MATCH", f"{problem}\nGive its file, and a name such as {first.title}: {way}")
    return targets[0]


def _check_free(target: Target, word: str, new: str) -> None:
    """Most servers would rename it all the same, and one of the two would hide the other."""
    wanted = [*target.title.split(".")[:-1], new]
    for each in definitions(target.source.name, target.source.text):
        if new != word and [*(parent.name for parent in each.parents), each.name] == wanted:
            where = f"{target.source.name}, line {each.line}"
            raise Refusal("ALREADY_EXISTS", f"{'.'.join(wanted)} is already defined in {where}. Choose another name.")


def _edits(lookup: Lookup, server: Server, target: Target, new: str) -> Edits:
    edits: Edits = {}
    # A server may leave out a header's declaration.
    for place in [*_family(lookup, server, target), *lookup.ask(server, "declaration", target.place)]:
        if _covers(edits, place) or not place.source.text.startswith(lookup.named.word, place.offset):
            continue
        for uri, found in server.renaming(*place, new, lookup.for_server).items():
            source = lookup.sources.get(name) if (name := lookup.sources.name_at(uri)) else None
            if not source:
                raise Absent(
                    f"It is also in {clip(name or 'a file outside the workspace', 200)}, which is closed to us."
                )
            edits.setdefault(source.name, set()).update(_span(source, each, lookup.named.word) for each in found)
        if not _covers(edits, place):
            raise Absent(f"The language server did not rename it in {place.source.name}.")
    if any(one.end > other.start for spans in edits.values() for one, other in pairwise(sorted(spans))):
        raise Absent("The language server's edits overlap.")
    return edits


def _family(lookup: Lookup, server: Server, target: Target) -> list[Place]:
    """A method, with all that override it and all that it overrides. Renamed alone, it would silently lose them."""
    family = [target.place]
    if server.kind.renames_overrides or "." not in target.title:
        return family
    methods = (each for each in lookup.namesakes() if "." in each.title and kind_of(each.source.name) is server.kind)
    lines = [[each.place, *lookup.ask(server, "implementation", each.place)] for each in methods]
    while related := [line for line in lines if set(line) & set(family) and set(line) - set(family)]:
        family = list(dict.fromkeys([*family, *chain.from_iterable(related)]))
    return family


def _covers(edits: Edits, place: Place) -> bool:
    return any(span.start <= place.offset < span.end for span in edits.get(place.source.name, ()))


def _span(source: Source, edit: dict[str, Any], word: str) -> Span:
    """A server may also insert, as Rust's does to spell out a field's shorthand."""
    span = Span(source.offset(edit["range"]["start"]), source.offset(edit["range"]["end"]), edit["newText"])
    if source.text[span.start : span.end] not in ("", word):
        raise Absent(
            f"The language server would change other text in {source.name}, line {source.line_at(span.start)}."
        )
    return span


def _left(
    lookup: Lookup, server: Server, index: Index, mentions: Sequence[Source], edits: Edits
) -> Iterator[tuple[str, bool]]:
    """The places that are not known to mean something else, each with whether it is in code."""
    for source in mentions:
        renamed = {span.start for span in edits.get(source.name, ())}
        for offset in source.occurrences(lookup.named.word):
            if offset not in renamed and not _is_another(lookup, server, Place(source, offset), edits):
                node = index.file(source.name).parsed.node_at(offset, offset + 1)
                yield f"{source.name}:{source.line_at(offset)}", "identifier" in node.type


def _is_another(lookup: Lookup, server: Server, place: Place, edits: Edits) -> bool:
    if not lookup.for_server.remaining():
        return False
    try:
        locations = server.locations("definition", *place, lookup.for_server)
    except Absent:
        return False
    places = lookup.sources.places(locations, lookup.named.word)
    return bool(locations) and not any(_covers(edits, each) for each in places)
