"""Whatever its siblings have, a new definition gets too: their exports, their entry in a table, or their shortcut."""

import ast
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.work import Unusable, Work
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.errors import Refusal
from agentic_workspace.features import refactoring
from agentic_workspace.features.refactoring.project import Index
from agentic_workspace.features.syntax import merging, replies
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import language_of

MAX_SIBLINGS = 4
MAX_TABLE_LINES = 40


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
        with suppress(Unusable, merging.Unplaceable, SyntaxError):
            if holder:
                result[file] = _with_shortcut(file, result[file], spot, siblings)
            else:
                result[file] = _with_table_entry(work, file, result[file], name, siblings)
        for sibling in siblings[:MAX_SIBLINGS]:
            with suppress(Refusal):
                if exports := refactoring.export_like(Index(sources).after(result), file, name, sibling.name).texts:
                    result |= exports
                    break
    return result


def _with_shortcut(file: str, text: str, method: Spot, siblings: Sequence[Definition]) -> str:
    """Where two Python functions only call their namesake methods on one object, the new method gets one too."""
    lines, name = text.split("\n"), method.title.rpartition(".")[2]
    tops = [each for each in definitions(file, text) if not each.parents]
    receivers = {}
    for each in (each for each in tops if each.name in {sibling.name for sibling in siblings}):
        if call := re.fullmatch(rf"\s+(?:return )?(\w+)\.{each.name}\(.*\)", lines[each.last - 1]):
            receivers[each] = call[1]
    if language_of(file) != "python" or len(receivers) < 2 or any(each.name == name for each in tops):
        return text
    function = ast.parse(textwrap.dedent("\n".join(lines[method.first - 1 : method.last]))).body[0]
    if not isinstance(function, ast.FunctionDef) or function.decorator_list or not function.args.args:
        return text
    parameters = function.args
    del parameters.args[0]
    passed = [each.arg for each in parameters.args]
    passed += [f"*{parameters.vararg.arg}"] if parameters.vararg else []
    passed += [f"{each.arg}={each.arg}" for each in parameters.kwonlyargs]
    passed += [f"**{parameters.kwarg.arg}"] if parameters.kwarg else []
    last = max(receivers, key=lambda each: each.line)
    function.body = ast.parse(f"return {receivers[last]}.{name}({', '.join(passed)})").body
    code = ast.unparse(function)
    for annotated in (ast.unparse(it) for it in (*parameters.args, *parameters.kwonlyargs) if it.annotation):
        code = code.replace(f"{annotated}=", f"{annotated} = ", 1)  # As PEP 8 has it.
    return merging.merge(file, text, code, after=last.line)


def _with_table_entry(work: Work, file: str, text: str, name: str, siblings: Sequence[Definition]) -> str:
    """One sibling in a table may be chance. Two are a convention."""
    lines = text.split("\n")
    values = [each for each in definitions(file, text) if each.kind == "value" and each.name != "__all__"]
    for table in (each for each in values if each.last - each.first < MAX_TABLE_LINES):
        shown = "\n".join(lines[table.first - 1 : table.last])
        if sum(clues.has_word(shown, each.name) for each in siblings) > 1 and not clues.has_word(shown, name):
            order = (
                f"Add the new {name} to {table.name}, as the others are. Give all of {table.name} in one code block."
            )
            merge = partial(merging.merge, file, text, target=(table.first, table.last))
            prompt = joined(replies.fenced(file, shown), order)
            return drafting.new_text(work, prompt, file, text, merge, shown=shown, temperature=0)
    return text
