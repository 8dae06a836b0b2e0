"""Questions about code, asked by name."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.reading import lines
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import _paging, tool
from agentic_workspace.tools.inspect._fields import Glob, Offset, Within
from agentic_workspace.tools.inspect.outline import Outline, outline

if TYPE_CHECKING:
    from agentic_workspace.features.navigation.naming import Lookup, Target

MAX_CANDIDATES = 20


class ByName(Outline):
    path: Within = Field(".", description="The file or folder that defines it, or a file that uses it.")
    query: Annotated[str, Aliases("symbol", "name", "symbol_name", "name_path")] = Field(
        "", max_length=200, description="A name, such as total or Cart.total."
    )


class Diagnostics(Args):
    path: Within = "."
    query: Annotated[str, Aliases("symbol", "name")] = Field("", max_length=200, description="Only this definition.")
    glob: Glob = ""
    offset: Offset = 0


@tool.action(
    "definition",
    "Show the code of a function, class or field.",
    {"query": "main"},
    aliases=("find_symbol", "find_definition", "go_to_definition", "goto_definition"),
)
def definition(args: ByName, workspace: Workspace, settings: Settings, call: Call, reads: Reads) -> Result:
    targets = _lookup(args, workspace, settings, call).targets() if _is_a_name(args) else []
    if len(targets) != 1:
        return _candidates("definition", args, targets) if targets else outline(args, workspace, settings, call)
    source, _, spans, title = targets[0]
    asked = lines.Range(spans[0][0], spans[-1][1])
    shown = lines.read(workspace.existing(source.name), asked, settings, call, reads)
    shown.summary, shown.data["total"] = f"{title} is in {shown.summary}", 1
    return shown


@tool.action(
    "references",
    "List the lines that use a function, class or field, and not its namesakes.",
    {"query": "main"},
    aliases=("find_references", "usages", "find_usages", "callers"),
)
def references(args: ByName, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.navigation import kinds, references

    lookup = _lookup(args, workspace, settings, call)
    targets = lookup.targets() if _is_a_name(args) else []
    if len(targets) != 1:
        return _candidates("references", args, targets) if targets else outline(args, workspace, settings, call)
    try:
        found, others = references.of(lookup, targets[0])
    except kinds.Absent as why:
        workspace.notes.append(f"These go by the name alone, so they may include namesakes. {why}")
        return outline(args.model_copy(update={"path": "."}), workspace, settings, call)
    result = _page("references", args, found.summary, found.entries, call)
    if others and not result.more:
        every = hint("inspect", "outline", query=lookup.named.word)
        result.more = f"{count(others, 'other line')} with this word: namesakes, text, or of unknown type. All: {every}"
    return result


@tool.action(
    "diagnostics",
    "List the errors that a type checker finds in a file, a folder or one definition.",
    {"path": "src/main.py"},
    aliases=("errors", "problems", "get_errors", "get_diagnostics", "type_errors"),
)
def diagnostics(args: Diagnostics, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.navigation import problems

    is_a_path = args.query and (workspace.root / args.query).exists()
    if is_a_path or not args.query:
        names, targets = problems.files_in(workspace, args.query or args.path, args.glob), []
    elif targets := _lookup(args, workspace, settings, call).targets():
        names = list(dict.fromkeys(each.source.name for each in targets))
    else:
        raise Refusal("NOT_FOUND", f"No definition of {clip(args.query)} was found. Give a file as path instead.")
    found, checked, reasons = problems.in_files(workspace, settings, call, names)
    if targets:
        spans = [(each.source.name, *span) for each in targets for span in each.spans]
        found = [each for each in found if any(each.name == name and a <= each.line <= b for name, a, b in spans)]
    workspace.notes += reasons
    summary = f"{count(len(found), 'error')} in {count(checked, 'file')} checked{':' if found else '.'}"
    return _page("diagnostics", args, summary, list(map(problems.line_of, found)), call)


def _is_a_name(args: ByName) -> bool:
    """With a glob or no name, the question is `outline`'s."""
    return bool(args.query.strip()) and not args.glob


def _lookup(args: ByName | Diagnostics, workspace: Workspace, settings: Settings, call: Call) -> "Lookup":
    from agentic_workspace.features.navigation.naming import Lookup

    return Lookup(workspace, settings, call, args.query.strip(), args.path)


def _candidates(action: str, args: ByName, targets: list["Target"]) -> Result:
    first = targets[0]
    return Result(
        f"{clip(args.query)} has {len(targets):,} definitions:",
        "\n".join(each.label() for each in targets[:MAX_CANDIDATES]),
        f"Choose one, as in: {hint('inspect', action, query=first.title, path=first.source.name)}",
        data={"total": len(targets)},
    )


def _page(action: str, args: ByName | Diagnostics, summary: str, entries: list[str], call: Call) -> Result:
    budget = max(300, call.budget - 300 - len(args.query) - len(args.path))
    return _paging.page(action, args, summary, entries, args.offset, budget)
