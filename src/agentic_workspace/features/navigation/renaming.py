"""`rename_symbol`: a language server's rename, checked, as edits of one draft."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.edits.draft import Draft
from agentic_workspace.features.navigation.kinds import Absent, kind_of
from agentic_workspace.features.navigation.naming import MAX_STUDIED, Lookup, Target
from agentic_workspace.features.navigation.server import Server
from agentic_workspace.features.navigation.sources import Place, Source
from agentic_workspace.features.syntax.definitions import definitions

MAX_LISTED = 8
Edits = dict[str, set[Span]]


def rename(draft: Draft, path: str, old: str, new: str) -> None:
    lookup = Lookup(draft.workspace, draft.settings, draft.call, old, path)
    word, new = lookup.named.word, new.strip().removeprefix(f"{lookup.named.owner}.")
    if not re.fullmatch(r"(?!\d)[\w$]+", new):
        raise Refusal("INVALID_INPUT", f"{clip(new, 60)!r} is no name. Put the new name alone in replace.")
    target = _only_target(lookup, new)
    _check_free(target, word, new)
    if not lookup.named.is_complete or len(lookup.named.mentions) > MAX_STUDIED:
        raise Refusal("TOO_LARGE", f"A rename takes a word that {MAX_STUDIED} files have at most. Nothing was changed.")
    try:
        with lookup.server(target.source.name) as server:
            # Shown our own decoding, it counts columns as we do, whatever a file's encoding.
            server.study(mentions := lookup.mentions(server), lookup.for_server)
            edits = _edits(lookup, server, target, new)
            for name, span in _import_paths(target, mentions, new):
                edits.setdefault(name, set()).add(span)
            left = list(_left(lookup, server, mentions, edits))
    except Absent as why:
        way = hint("edit", "replace", glob=..., search=word, replace=new, all=True)
        raise Refusal("UNAVAILABLE", f"Nothing was renamed, since it would be a guess. {why}\nAs text: {way}") from None
    for name, spans in edits.items():
        document, source = draft.open(name), lookup.sources.get(name)
        if not source or document.text != source.text:
            raise Refusal("STALE", f"{clip(name, 200)} changed meanwhile, so nothing was renamed. Send it again.")
        draft.edit(document, sorted(spans))
    draft.notes.append(f"Renamed {target.title} in {count(sum(map(len, edits.values())), 'place')}.")
    if left:
        draft.notes.append(f"Check these, which still say {word} and may mean it: {some(left, MAX_LISTED)}")


def _only_target(lookup: Lookup, new: str) -> Target:
    targets = lookup.targets()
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


def _import_paths(target: Target, mentions: Sequence[Source], new: str) -> Iterator[tuple[str, Span]]:
    """Strings that are its whole Python import path, as `mock.patch` and settings take. No server looks at those."""
    if not target.source.name.endswith(".py"):
        return
    module = target.source.name.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    owner, _, word = f"{module}.{target.title}".rpartition(".")
    # With a single dot it may as well be a file's name, such as "config.json".
    lead = "" if "." in owner else r"\b(?:patch|setattr|delattr)\(\s*"
    pattern = re.compile(rf"""{lead}(["']){re.escape(owner)}\.({re.escape(word)})(?:\.\w+)*\1""")
    for source in mentions:
        for found in pattern.finditer(source.text):
            yield source.name, Span(*found.span(2), new)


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


def _left(lookup: Lookup, server: Server, mentions: Sequence[Source], edits: Edits) -> Iterator[str]:
    """The places that are not known to mean something else: strings, comments, and uses on an unknown type."""
    for source in mentions:
        renamed = {span.start for span in edits.get(source.name, ())}
        lines = {
            source.line_at(offset)
            for offset in source.occurrences(lookup.named.word)
            if offset not in renamed and not _is_another(lookup, server, Place(source, offset), edits)
        }
        yield from (f"{source.name}:{line}" for line in sorted(lines))


def _is_another(lookup: Lookup, server: Server, place: Place, edits: Edits) -> bool:
    if not lookup.for_server.remaining():
        return False
    try:
        locations = server.locations("definition", *place, lookup.for_server)
    except Absent:
        return False
    places = lookup.sources.places(locations, lookup.named.word)
    return bool(locations) and not any(_covers(edits, each) for each in places)
