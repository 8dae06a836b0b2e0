"""Merges a snippet line by line, into a document or into a script in a language that we cannot parse."""

import re
from collections import Counter
from difflib import SequenceMatcher

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.features.syntax import stubs
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import extension_of, is_markdown
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, pairs, words
from agentic_workspace.features.syntax.merging.brief import Brief, Unplaceable
from agentic_workspace.features.syntax.style import shifted

_MIN_ANCHOR_CHARS = 4
_CLOSELY_ALIKE = 0.75
_SETTING = re.compile(r"\s*(?:export |readonly |ENV |ARG )?([A-Za-z_]\w*) ?[:?]?=|(FROM|WORKDIR|CMD|ENTRYPOINT) ")
_BULLET = re.compile(r"\s*(?:[-*+|]|\d+\.) ")
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|--)")
_LAST_LINE = re.compile(r"exec |exit\b|main \"|CMD |ENTRYPOINT |\s*</body>")


def is_prose(name: str) -> bool:
    return is_markdown(name) or extension_of(name) in ("txt", "rst", "adoc")


def merged_document(name: str, text: str, code: str, brief: Brief) -> str:
    """A section whose heading the document has is merged with that section. Any other is added."""
    lines, new = text.removesuffix("\n").split("\n"), code.strip("\n").split("\n")
    headings, sent = definitions(name, text), definitions(name, "\n".join(new))
    if not sent or not headings:
        return merged_lines(name, text, code, brief)
    twins = _twin_sections(headings, sent, brief)
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    spans = []
    if any(map(str.strip, new[: sent[0].first - 1])) and headings[0].first > 1:
        merged = _overlaid(name, lines[: headings[0].first - 1], new[: sent[0].first - 1], brief)
        spans.append(Span(0, starts[headings[0].first - 1], "\n".join(merged) + "\n"))
    elif any(map(str.strip, new[: sent[0].first - 1])):
        spans.append(Span(0, 0, "\n".join(new[: sent[0].first - 1]) + "\n"))
    for each in sent:
        own = _trimmed(new[each.first - 1 : _own_end(each, sent)])
        if old := twins.get(each):
            before = _trimmed(lines[old.first - 1 : _own_end(old, headings)])
            merged = [own[0], *_overlaid(name, before[1:], own[1:], brief)]
            spans.append(Span(starts[old.first - 1], starts[old.first - 1 + len(before)], "\n".join(merged) + "\n"))
        else:
            end = starts[len(_trimmed(lines[: _line_above_new_section(each, sent, headings, twins, brief)]))]
            spans.append(Span(end, end, "\n".join(["", *own, ""] if end else [*own, "", ""])))
    return apply(text, sorted(spans, key=lambda span: span[:2]))


def merged_lines(name: str, text: str, code: str, brief: Brief) -> str:
    lines, new = text.removesuffix("\n").split("\n"), code.strip("\n").split("\n")
    first, last = brief.target or (1, len(lines))
    if brief.after and not _anchors(lines, new):
        first, last = 1, _end_of_paragraph(lines, brief.after)
    merged = _overlaid(name, lines[first - 1 : last], new, brief)
    return "\n".join([*lines[: first - 1], *merged, *lines[last:]]) + "\n"


def _level(heading: Definition) -> int:
    return len(heading.signature) - len(heading.signature.lstrip("#"))


def _own_end(heading: Definition, every: list[Definition]) -> int:
    """The last line of its own text, without its subsections."""
    return next((each.first - 1 for each in every if each.first > heading.first), heading.last)


def _twin_sections(headings: list[Definition], sent: list[Definition], brief: Brief) -> dict[Definition, Definition]:
    twins: dict[Definition, Definition] = {}
    for each in sent:
        parent = next((it for it in reversed(sent) if it.first < each.first <= it.last), None)
        if parent and parent not in twins and _level(parent) > 1:
            continue  # Such as "Added" under a new version.
        outer = twins.get(parent) if parent else None
        free = [
            old
            for old in headings
            if old not in twins.values() and (not outer or outer.first < old.first <= outer.last)
        ]
        same = [old for old in free if old.name.lower() == each.name.lower()]
        same = same or [old for old in free if _level(old) == _level(each) == 1 and _is_retitled(old, each, brief)]
        if same:
            twins[each] = next((old for old in same if brief.shows(old.first, old.last)), same[0])
    return twins


def _is_retitled(old: Definition, new: Definition, brief: Brief) -> bool:
    return old.first == new.first == 1 and brief.names_all_of(new.name) and new.last > 3


def _line_above_new_section(
    new: Definition,
    sent: list[Definition],
    headings: list[Definition],
    twins: dict[Definition, Definition],
    brief: Brief,
) -> int:
    parent = next((it for it in reversed(sent) if it.first < new.first <= it.last), None)
    if parent and parent not in twins:
        return _line_above_new_section(parent, sent, headings, twins, brief)
    later = (twins[each] for each in sent if each in twins and each.first > new.first)
    versions = (old for old in headings if all(re.search(r"\d\.\d", each.name) for each in (old, new)))
    below = next(later, None) or next(versions, None)
    earlier = [twins[each] for each in sent if each in twins and each.last < new.first and _level(each) == _level(new)]
    outer = twins.get(parent) if parent else None
    if below and not (outer and below.first > outer.last):
        return below.first - 1
    around = [old for old in headings if old.first <= brief.after <= old.last and _level(old) <= _level(new)]
    near = next(reversed(earlier if earlier[1:] else around), outer)
    return near.last if near else max(old.last for old in headings)


def _trimmed(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return lines[: filled[-1] + 1] if filled else []


def _end_of_paragraph(lines: list[str], line: int) -> int:
    """The last line before a blank one that unindented text follows."""
    ends = (at for at in range(line, len(lines) - 1) if not lines[at].strip() and lines[at + 1][:1].strip())
    return next(ends, len(lines))


def _anchors(old: list[str], new: list[str]) -> set[str]:
    """The lines that stand once in each text, and so tie the two together."""
    once = [{line for line, count in Counter(map(str.strip, lines)).items() if count == 1} for lines in (old, new)]
    telling = (line for line in once[0] & once[1] if len(line) >= _MIN_ANCHOR_CHARS or line.isalnum())
    return {line for line in telling if not re.fullmatch(r"done|else|esac|end|fi|then|do|</\w+>|```\w*", line)}


def _overlaid(name: str, old: list[str], new: list[str], brief: Brief) -> list[str]:
    # In Markdown, `# Other tests` is a heading.
    elisions = [line for line in new if stubs.is_elision(line) and line not in old]
    elisions = [line for line in elisions if not (is_markdown(name) and line.startswith("#"))]
    is_partial, new = bool(elisions), [line for line in new if line not in elisions]
    if not any(map(str.strip, new)):
        return old
    anchors = _anchors(old, new)
    if not anchors or _is_a_new_definition(name, old, new):
        return _without_anchors(name, old, new, brief)
    sample = next(line for line in new if line.strip() in anchors)
    new = shifted(new, indent_of(sample), next(indent_of(line) for line in old if line.strip() == sample.strip()))
    steps = SequenceMatcher(None, [it.strip() for it in old], [it.strip() for it in new], autojunk=False).get_opcodes()
    repeated = sum(bool(line.strip()) for kind, start, end, _, _ in steps if kind == "equal" for line in old[start:end])
    is_whole = not is_partial and repeated >= ALIKE * sum(bool(line.strip()) for line in old)
    only_removes = is_whole and all(kind in ("equal", "delete") for kind, *_ in steps)
    same = [pair for kind, a, b, c, d in steps if kind == "equal" for pair in zip(old[a:b], new[c:d], strict=True)]
    # If most lines kept their indentation, the others were indented on purpose.
    reindents = is_whole and not is_prose(name) and 2 * sum(one == other for one, other in same) > len(same)
    is_program = not is_prose(name) and bool(definitions(name, "\n".join(old)))
    result: list[str] = []
    for number, (kind, start, end, first, last) in enumerate(steps):
        gone, sent = old[start:end], new[first:last]
        if kind == "equal":
            result += sent if reindents else gone
            continue
        if number and not reindents and old[start - 1].strip():
            sent = shifted(sent, indent_of(new[first - 1]), indent_of(old[start - 1]))
        is_bounded = is_whole or (not is_partial and 0 < number < len(steps) - 1)
        is_in_a_body = is_program and is_bounded and all(indent_of(line) for line in gone if line.strip())
        if is_in_a_body and (sent or brief.fixing):  # A function's new body replaces its old one.
            result += [*(line for line in gone if _COMMENT.match(line) and line not in sent), *sent]
        elif not (only_removes and _is_named(gone, new, brief)):
            result += _changed(gone, sent, brief, is_bounded, adds_first=number == len(steps) - 1 and len(anchors) > 1)
    return result


def _is_a_new_definition(name: str, old: list[str], new: list[str]) -> bool:
    """A new function may share a line with an old one, and is no edit of it for that."""
    before, after = ({each.name for each in definitions(name, "\n".join(lines))} for lines in (old, new))
    return not is_prose(name) and bool(after) and not after & before and new[0] not in old


def _is_named(gone: list[str], kept: list[str], brief: Brief) -> bool:
    """Whether the request has the words that tell these lines from the others."""
    own = words(" ".join(gone).lower()) - words(" ".join(kept).lower())
    named = own & words(brief.request.lower())
    if len(_trimmed(gone)) == 1 and any(len(word) > 3 for word in named):
        return True
    return 2 * len(named) >= len(own) > 0


def _setting(line: str) -> str:
    match = _SETTING.match(line)
    return (match[1] or match[2]) if match else ""


def _is_edit(old: str, new: str, brief: Brief, *, is_in_place: bool) -> bool:
    """Two settings, or two items of a list, are much alike without being one."""
    lost = words(old) - words(new)
    if _setting(old) or _setting(new):
        return _setting(old) == _setting(new) or (is_in_place and brief.names(_setting(old)))
    if not lost or brief.names_all_of(" ".join(lost)):
        return likeness(old, new) >= ALIKE or (bool(lost) and brief.names_all_of(old))
    return is_in_place and (not _BULLET.match(old) or likeness(old, new) >= _CLOSELY_ALIKE)


def _changed(gone: list[str], sent: list[str], brief: Brief, is_bounded: bool, adds_first: bool) -> list[str]:
    """For a stretch in which the two texts differ. `is_bounded` says that `sent` stands exactly where `gone` does."""
    paired = {at: to for at, to in pairs(gone, sent).items() if _is_edit(gone[to], sent[at], brief, is_in_place=True)}
    if is_bounded and len(gone) == len(sent):
        paired = paired or {at: at for at in range(len(gone)) if _is_edit(gone[at], sent[at], brief, is_in_place=True)}
    if not paired:
        return (
            [*sent, *gone] if adds_first and not is_bounded else [*_trimmed(gone), *sent, *gone[len(_trimmed(gone)) :]]
        )
    result: list[str] = []
    reached = 0
    for at, line in enumerate(sent):
        if at in paired:
            result += gone[reached : paired[at]]
            reached = paired[at] + 1
        result.append(line)
    return [*result, *gone[reached:]]


def _without_anchors(name: str, old: list[str], new: list[str], brief: Brief) -> list[str]:
    """Each line changes the one that it is plainly a new version of. The others are added at the end."""
    result, added = list(old), list[str]()
    filled = [at for at, line in enumerate(old) if line.strip()]
    is_block = any(indent_of(line) != indent_of(new[0]) for line in new if line.strip()) or len(new) > 12
    for line in new:
        same_setting = [at for at in filled if _setting(line) and _setting(old[at]) == _setting(line)]
        ranked = (
            sorted(same_setting or filled, key=lambda at: -likeness(old[at], line))[:2]
            if line.strip() and not is_block
            else []
        )
        scores = [likeness(old[at], line) for at in ranked]
        is_only_close_one = bool(scores) and scores[0] >= _CLOSELY_ALIKE > max(scores[1:], default=0)
        is_sole_value = len(filled) == len(new) == 1 and bool(
            re.fullmatch(r"v?[\d.]+ v?[\d.]+", f"{old[filled[0]]} {line}")
        )
        if ranked and _is_edit(old[ranked[0]], line, brief, is_in_place=is_only_close_one or is_sole_value):
            result[ranked[0]] = indent_of(old[ranked[0]]) + line.lstrip()
        else:
            added.append(line)
    added = _trimmed(added[next((at for at, line in enumerate(added) if line.strip()), 0) :])
    return _appended(name, result, added) if added else result


def _appended(name: str, old: list[str], added: list[str]) -> list[str]:
    end = len(_trimmed(old))
    if is_prose(name):
        bullets = [at for at, line in enumerate(old) if _BULLET.match(line)]
        if bullets and _BULLET.match(added[0]):
            end = _end_of_paragraph(old, bullets[-1] + 1)
            return [*old[:end], *added, *old[end:]]
        is_apart = is_markdown(name) or "" in old[:end]
        return [*old[:end], *([""] if is_apart else []), *added, *old[end:]]
    if added[0].startswith(("#!", "<!", "<?", "<html")):
        raise Unplaceable("it is a whole new file that keeps nothing of the old one")
    last = next((at for at in range(end - 1, max(-1, end - 4), -1) if _LAST_LINE.match(old[at])), None)
    if last is None and end and re.match(r"</|[}\]]$|end$", old[end - 1]) and not definitions(name, "\n".join(added)):
        raise Unplaceable("it repeats no line of the file, so its place is unknown")
    is_function = not indent_of(added[0]) and any(map(indent_of, added))
    if last is None:
        return [*old[:end], *([""] if is_function else []), *added, *old[end:]]
    return [*old[:last], *added, *([""] if is_function else []), *old[last:]]
