"""Whatever its siblings have, a new definition gets too: their exports, their entry in a table, or their shortcut."""

from collections.abc import Sequence
from contextlib import suppress

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import drafting, showing
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.work import Unusable, Work
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.errors import Refusal
from agentic_workspace.features import refactoring
from agentic_workspace.features.refactoring.project import Index
from agentic_workspace.features.syntax import merging, replies
from agentic_workspace.features.syntax.definitions import Definition, definitions

MAX_SIBLINGS = 4
MAX_TABLE_LINES = 40
MAX_SHORTCUT_LINES = 12


def texts(work: Work, file: str, new: str, added: Sequence[Spot], pattern: Spot) -> dict[str, str]:
    """The new text of each file, where `new` is that of `file`. A follow-up that fails costs the code nothing."""
    sources, result = work.sources(), {file: new}
    known = [each for each in sources.definitions(file) if each.kind in ("function", "type")]
    public = [each for each in known if not each.name.startswith("_")]
    for spot in added:
        holder, _, name = spot.title.rpartition(".")
        siblings = [each for each in public if ".".join(parent.name for parent in each.parents) == holder]
        siblings.sort(key=lambda each: abs(each.line - pattern.first))
        if name.startswith("_"):
            continue
        with suppress(Unusable):
            result[file] = _listed_like(work, file, result[file], spot, siblings)
        for sibling in siblings[:MAX_SIBLINGS]:
            with suppress(Refusal):
                if exports := refactoring.export_like(Index(sources).after(result), file, name, sibling.name).texts:
                    result |= exports
                    break
    return result


def _listed_like(work: Work, file: str, text: str, new: Spot, siblings: Sequence[Definition]) -> str:
    """One sibling in a table, or with a shortcut, may be chance. Two are a convention."""
    lines, tops = text.split("\n"), [each for each in definitions(file, text) if not each.parents]
    name, names = new.title.rpartition(".")[2], [each.name for each in siblings]
    code = "\n".join(lines[new.first - 1 : new.last])

    def body(each: Definition) -> str:
        return "\n".join(lines[each.first - 1 : each.last])

    if "." in new.title:
        short = (each for each in tops if each.last - each.first < MAX_SHORTCUT_LINES)
        shortcuts = [each for each in short if each.name in names and f".{each.name}(" in body(each)]
        if len(shortcuts) < 2 or any(each.name == name for each in tops):
            return text
        pattern = min(shortcuts, key=lambda each: ("return" in body(each)) != ("return" in code))
        order = f"Write a top-level function {name} that passes its arguments on in the same way. Give one code block."
    else:
        values = (each for each in tops if each.kind == "value" and each.last - each.first < MAX_TABLE_LINES)
        tables = [each for each in values if sum(clues.has_word(body(each), it) for it in names) > 1]
        tables = [each for each in tables if each.name != "__all__" and not clues.has_word(body(each), name)]
        if not tables:
            return text
        pattern = tables[0]
        order = (
            f"Add {name} to {pattern.name}, as its siblings are. Give the whole of {pattern.name} in one code block."
        )
    signature = next(each.signature for each in definitions(file, text) if spot_of(file, each).title == new.title)
    shown = showing.without_docstring(file, body(pattern))
    prompt = joined(
        f"{new.title} is new. Its signature is `{signature}`.",
        f"{spot_of(file, pattern).label()}:\n{replies.fenced(file, shown)}",
        order,
    )
    target = None if "." in new.title else (pattern.first, pattern.last)

    def merge(reply: str) -> str:
        merged = merging.merge(file, text, reply, target=target, after=pattern.line)
        if code not in merged or merged.count(name) < text.count(name) + (2 if "." in new.title else 1):
            raise Unusable(f"it changes the new code, or does not use {name}")
        return merged

    return drafting.new_text(work, prompt, file, text, merge, shown=shown, temperature=0)
