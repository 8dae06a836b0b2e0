"""The operations, each a transaction of its own, and `apply` and `preview` for several at once."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Restriction, Result, Step, Unpublished, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.edit import arguments, tool
from agentic_workspace.tools.edit.arguments import Key, Operation, TransactionId

if TYPE_CHECKING:
    from agentic_workspace.features.edits.proposal import Proposal

UNCHANGED = "Nothing was changed: the files are already as this edit would leave them."
MAIN = {"path": "src/main.py"}
FIX = MAIN | {"search": "return 1", "replace": "return 2"}
Operations = Annotated[
    list[Step],
    Aliases("ops", "edits", "changes", "steps", "actions", "files"),
    Field(description="Operations that land together. Each sees the results of those before it."),
]


class Preview(Args):
    operations: Operations = Field(min_length=1)


class Apply(Args):
    operations: Operations = Field(default_factory=list)
    transaction_id: TransactionId = ""
    idempotency_key: Key = ""
    expected_sha256: Annotated[str, Unpublished()] = Field("", description="Of the first operation's path.")


def _propose(
    steps: Sequence[Args], workspace: Workspace, store: Store, settings: Settings, reads: Reads, call: Call
) -> "Proposal":
    from agentic_workspace.features.edits import planning

    return planning.propose(workspace, store, settings, reads, call, [cast(Operation, step).perform for step in steps])


def _past_guard(
    propose: Callable[[Workspace], "Proposal"], workspace: Workspace
) -> tuple["Proposal", Restriction | None]:
    """An edit of a client's config is worked out all the same, so that the person can see it and allow it."""
    try:
        return propose(workspace), None
    except Refusal as refusal:
        if refusal.code == "PROTECTED_PATH":
            with suppress(Refusal):
                return propose(workspace.with_client_configs_open()), Restriction(refusal.code, refusal.cause)
        raise


def _change(
    steps: Sequence[Args],
    id: str,
    key: str,
    workspace: Workspace,
    store: Store,
    settings: Settings,
    reads: Reads,
    call: Call,
) -> Result | Effect:
    from agentic_workspace.features.edits import planning
    from agentic_workspace.features.edits.proposal import replayed

    request = ""
    if key:
        sent = [(type(op).__name__, op.model_dump(exclude={"idempotency_key"}, exclude_defaults=True)) for op in steps]
        key, request = digest_of(key), digest_of(sent, id)
    if earlier := replayed(store, key, request):
        return earlier
    restriction = None
    try:
        if steps:
            proposal, restriction = _past_guard(
                lambda within: _propose(steps, within, store, settings, reads, call), workspace
            )
        else:
            proposal = planning.planned(workspace, store, settings, reads, id)
    except Refusal:
        # The same call, sent twice at once, may have landed since we looked.
        if earlier := replayed(store, key, request):
            return earlier
        raise
    if not proposal.transaction.changes:
        return Result(UNCHANGED, data={"status": "unchanged"})
    if key:
        proposal.transaction = replace(proposal.transaction, key=key, request=request)
    destroys = proposal.destroys(lambda name: _has_git_copy(name, workspace, settings, call))
    effect = replace(proposal.effect(destroys), restriction=restriction)
    return replace(effect, run=lambda: _with_new_errors(effect.run(), proposal, workspace, call))


def _has_git_copy(name: str, workspace: Workspace, settings: Settings, call: Call) -> bool:
    from agentic_workspace.features.git.lines import Facts

    return Facts(workspace, settings, call).is_recoverable(name)


def _with_new_errors(result: Result, proposal: "Proposal", workspace: Workspace, call: Call) -> Result:
    """After a syntax error, all that a type checker says is noise."""
    is_code = any(language_of(each.change.path) for each in proposal.shown)
    if not (is_code and proposal.settings.language_servers) or {"syntaxErrors", "replayed"} & set(result.data):
        return result
    from agentic_workspace.features.navigation import problems

    try:
        found = problems.caused(workspace, proposal.settings, call, proposal.shown)
    except Exception:  # The edit has landed, and must be reported whatever a language server sends.
        logging.getLogger(__name__).exception("The check after an edit failed")
        return result
    if lines := list(map(problems.line_of, found)):
        told = [f"New error in {line}" for line in lines]
        result.detail = "\n".join([*told, result.detail]).rstrip("\n")
        result.facts += told
        result.data["newErrors"] = lines
    return result


def _declare(
    name: str, model: type[Operation], help: str, example: dict[str, Any], aliases: str, step: bool = True
) -> None:
    def act(
        args: Operation, workspace: Workspace, store: Store, settings: Settings, reads: Reads, call: Call
    ) -> Result | Effect:
        return _change([args], "", args.idempotency_key, workspace, store, settings, reads, call)

    act.__annotations__["args"] = model
    tool.action(name, help, example, aliases=tuple(aliases.split()), gated=True, step=step)(act)


_declare(
    "replace",
    arguments.Replace,
    "Replace the one place that has the search text, or all of them. It needs no earlier read.",
    FIX,
    "str_replace edit edit_file search_replace search_and_replace find_replace replace_text replace_in_file modify "
    "update substitute edit_block replace_string",
)
_declare(
    "create",
    arguments.Create,
    "Make a new file, and the folders above it.",
    {"path": "src/new.py", "content": "x = 1\n"},
    "create_file new new_file add_file",
)
_declare(
    "rewrite",
    arguments.Rewrite,
    "Give a file that you have read in full a whole new text. A missing file is created.",
    MAIN | {"content": "def main():\n    return 2\n"},
    "write write_file write_to_file overwrite save rewrite_file",
)
_declare(
    "define",
    arguments.Define,
    "Put whole functions or classes in place of those with their names, or add them. It needs no earlier read.",
    MAIN | {"content": "def main():\n    return 2\n"},
    "replace_function replace_method replace_definition replace_symbol",
)
_declare(
    "splice",
    arguments.Splice,
    "Put content in place of lines that you have read. end_line = start_line - 1 inserts.",
    MAIN | {"start_line": 2, "end_line": 2, "content": "    return 2"},
    "replace_lines edit_lines replace_range",
)
_declare(
    "insert",
    arguments.Insert,
    "Put content before start_line. You must have read a line beside it.",
    MAIN | {"start_line": 1, "content": "import os"},
    "insert_lines insert_text",
)
_declare(
    "append",
    arguments.Append,
    "Add lines at the end of a file. It needs no earlier read, and a missing file is created.",
    MAIN | {"content": "print(main())\n"},
    "append_file append_to_file",
)
_declare(
    "copy", arguments.Copy, "Copy a file or a folder.", MAIN | {"destination": "src/copy.py"}, "cp copy_file duplicate"
)
_declare(
    "move",
    arguments.Move,
    "Move or rename a file or a folder. Destructive.",
    MAIN | {"destination": "src/app.py"},
    "mv rename move_file rename_file",
)
_declare(
    "delete",
    arguments.Delete,
    "Delete a file, or a folder with all in it. Destructive.",
    MAIN,
    "rm remove delete_file remove_file unlink rmdir",
)
_declare(
    "mkdir",
    arguments.Mkdir,
    "Make a folder.",
    {"path": "docs"},
    "create_directory create_folder make_directory makedirs",
)
_declare(
    "patch",
    arguments.Patch,
    "Apply a unified diff, or a *** Begin Patch, whole or not at all. Line counts need not be right.",
    {"content": "--- a/src/main.py\n+++ b/src/main.py\n@@\n def main():\n-    return 1\n+    return 2\n"},
    "apply_patch apply_diff",
)
_declare(
    "rename_symbol",
    arguments.RenameSymbol,
    "Rename a function, class or field wherever it is used, and leave its namesakes.",
    {"search": "main", "replace": "start"},
    "rename_function rename_method rename_class rename_variable rename_identifier",
    step=False,  # A language server sees the disk, not the steps before it.
)


@tool.action(
    "apply",
    "Run operations as one transaction, or commit a previewed one by its transaction_id.",
    {"operations": [{"action": "replace", **FIX}]},
    aliases=("commit", "batch", "multi_edit", "transaction"),
    gated=True,
)
def apply(
    args: Apply, workspace: Workspace, store: Store, settings: Settings, reads: Reads, call: Call
) -> Result | Effect:
    from agentic_workspace.store.index import Index

    steps, id = [step.args for step in args.operations], args.transaction_id
    if steps and Index(store).has(id):
        raise Refusal("INVALID_INPUT", f"Both operations and transaction_id {id} were sent. Send one or the other.")
    # A precondition or a key that was put in the other place must not go unheeded.
    if steps and args.expected_sha256:
        steps[0] = steps[0].model_copy(update={"expected_sha256": args.expected_sha256})
    key = args.idempotency_key or next(filter(None, (cast(Operation, step).idempotency_key for step in steps)), "")
    return _change(steps, "" if steps else id, key, workspace, store, settings, reads, call)


@tool.action(
    "preview",
    "Record operations as a planned transaction and show its diff. No file changes.",
    {"operations": [{"action": "replace", **FIX}]},
    aliases=("dry_run", "stage", "prepare"),
    writes=True,
)
def preview(args: Preview, workspace: Workspace, store: Store, settings: Settings, reads: Reads, call: Call) -> Result:
    proposal = _propose([step.args for step in args.operations], workspace, store, settings, reads, call)
    return proposal.hold()[0] if proposal.transaction.changes else Result(UNCHANGED, data={"status": "unchanged"})
