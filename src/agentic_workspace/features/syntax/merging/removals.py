"""Decides when something that a reply leaves out is meant to go. Nearly always it is not."""

import re

from agentic_workspace.features.syntax import imports, shapes
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal, words
from agentic_workspace.features.syntax.merging.brief import Brief
from agentic_workspace.features.syntax.merging.twins import Twins


def left_out(pool: list[Item], found: Twins, imported: list[Item], brief: Brief) -> list[Item]:
    """What the model was shown and did not repeat. `imported` are the imports of its reply."""
    if brief.fixing or brief.target is None:
        return []
    first, last = brief.target
    repeated = {normal(each.code) for each in imported}
    shown = (each for each in pool if first <= each.parsed.line_at(each.start) and each.lines[1] <= last)
    code = (each for each in shown if each.kind not in ("comment", "docstring"))
    return [each for each in code if each not in found.values() and normal(each.code) not in repeated]


def renames(missing: list[Item], new: list[Item], brief: Brief) -> Twins:
    """The functions that came back the same but for their name, where the request has both names."""
    found: Twins = {}
    before, after = ([it for it in each if it.kind == "function" and brief.names(it.name)] for each in (missing, new))
    for old in before:
        name = re.compile(rf"\b{re.escape(old.name)}\b")
        same = (each for each in after if normal(name.sub(each.name, old.code)) == normal(each.code))
        if renamed := next(same, None):
            found[renamed] = old
    return found


def meant_to_go(missing: list[Item], found: Twins, new: list[Item], brief: Brief) -> list[Item]:
    """All that is `missing`, if the request names it and the reply does nothing else. Else only what has moved."""
    names = {name for each in missing for name in labels(each)}
    changed = [
        (words(old.code), words(each.code)) for each, old in found.items() if normal(old.code) != normal(each.code)
    ]
    only_drops_uses = all(after < before and names & (before - after) for before, after in changed)
    has_other_purpose = not only_drops_uses or not all(each.is_listed for each in new)
    is_named = all(any(map(brief.names, labels(each))) for each in missing)
    is_swap = len(missing) == len(new) == 1 and likeness(missing[0].code, new[0].code) >= ALIKE
    # "Add to_yaml like to_json" names an export that must stay.
    is_a_pattern = bool(new) and any(each.is_listed and _names_a_definition(each) for each in missing)
    if (found or is_swap) and is_named and not has_other_purpose and not is_a_pattern:
        return missing
    return _moved(missing, new)


def labels(item: Item) -> list[str]:
    """The words by which a request may name the item."""
    if item.kind == "import":
        return [binding.name for binding in imports.bindings(item)]
    called = shapes.callee(item.parsed, item.node)
    return [item.name if item.is_definition else called or item.code]


def _names_a_definition(entry: Item) -> bool:
    defined = {each.name for each in imports.home(entry.parents[-1]).members if each.kind in ("function", "type")}
    return bool(defined & words(entry.code))


def _moved(missing: list[Item], new: list[Item]) -> list[Item]:
    """The top-level code that the reply has put inside something new, such as a `main` function."""
    written = normal(" ".join(each.code for each in new))
    in_main = [line for each in new if each.name == "main" for line in each.code.split("\n")]

    def has_moved(old: Item) -> bool:
        return normal(old.code) in written or any(likeness(old.code, line) >= ALIKE for line in in_main)

    found = [each for each in missing if not each.is_listed and each.kind in ("statement", "value") and has_moved(each)]
    return found if any(each.kind == "statement" for each in found) else []
