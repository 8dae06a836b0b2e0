"""The arguments of each operation, and which function of `edits` they are for."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, ImpliesStep, Unpublished, Verbatim
from agentic_workspace.errors import Refusal, hint

if TYPE_CHECKING:
    from agentic_workspace.features.edits.draft import Draft

_PATH = ("file_path", "file", "filename", "target_file", "relative_path", "notebook_path", "name")
_SOURCE = Aliases(*_PATH, "source", "src", "from", "source_path", "old_path")
_CONTENT = ("text", "contents", "file_text", "file_content", "new_content", "code", "body", "data", "new_source")
_NEW = ("new_string", "new_str", "new_text", "new", "replacement", "replace_with", "replace_text", "with", "repl")
_OLD = ("old_string", "old_str", "old_text", "old", "find", "search_text", "old_content", "original", "needle")

Path = Annotated[str, Aliases(*_PATH), Field(description="Relative to the workspace.")]
Content = Annotated[
    str, Verbatim(), Aliases(*_CONTENT, *_NEW, "insert_text"), Field(description="The new text, written as sent.")
]
Overwrite = Annotated[bool, Field(description="Replace what is at the path. Destructive.")]
Cell = Annotated[
    int | None,
    Aliases("cell_number"),
    Field(description="A notebook's cell, from 1: rewrite replaces it, create inserts one there, delete removes it."),
]
CellType = Annotated[Literal["code", "markdown", "raw"] | None, Field(description="Of a new cell. Default: code.")]
Key = Annotated[str, Field(description="Sent again with the same arguments, it returns the first result.")]
TransactionId = Annotated[
    str, Aliases("id", "tx", "tx_id", "transaction"), Field(description="A transaction. The newest when omitted.")
]


class Operation(Args):
    path: Path
    expected_sha256: Annotated[str, Aliases("sha256", "expected_hash")] = Field(
        "", description="Refuse unless the file has this hash. It stands in for a read."
    )
    idempotency_key: Key = ""

    def perform(self, draft: "Draft") -> None:
        raise NotImplementedError


class OnCell(Operation):
    cell: Cell = None
    cell_type: CellType = None

    def set_cell(self, draft: "Draft", content: str | None, *, insert: bool = False) -> bool:
        """Whether a cell was named. Outside a notebook, 0 is how models say "none"."""
        from agentic_workspace.features.edits import notebooks, texts

        if self.cell is None or (self.cell < 1 and not notebooks.is_notebook(self.path)):
            return False
        texts.set_cell(draft, self.path, self.cell, content, self.cell_type or "", insert, self.expected_sha256)
        return True


class Replace(OnCell):
    path: Path = ""
    glob: Annotated[str, Aliases("include", "file_pattern")] = Field(
        "", max_length=500, description="Every file that it names, below path. With several, set all."
    )
    search: Annotated[str | None, Verbatim(), ImpliesStep("rewrite"), Aliases(*_OLD)] = Field(
        None, description="Text now in the file."
    )
    replace: Annotated[str, Verbatim(), Aliases(*_NEW, "content", "new_content", "new_source")] = Field(
        description="What takes its place."
    )
    all: Annotated[bool, Aliases("replace_all", "global", "all_occurrences", "allow_multiple")] = Field(
        False, description="Replace every match."
    )

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        if not (self.path or self.glob):
            example = hint("edit", "replace", path=..., search=..., replace=...)
            raise Refusal("INVALID_INPUT", f"path is missing. Send: {example}")
        if self.search and self.glob and not draft.workspace.existing(self.path or ".").path.is_file():
            self._across(draft, self.search)
        elif self.search:
            cell = max(0, self.cell or 0)
            texts.replace(draft, self.path, self.search, self.replace, self.all, cell, self.expected_sha256)
        elif not self.set_cell(draft, self.replace):
            cause = "search is missing" if self.search is None else "search is empty"
            example = hint("edit", "replace", path=self.path[:200], search=..., replace=...)
            raise Refusal("INVALID_INPUT", f"{cause}: give the text to replace, or use rewrite. Send: {example}")

    def _across(self, draft: "Draft", search: str) -> None:
        from agentic_workspace.features.edits import across
        from agentic_workspace.features.search.selection import Selection
        from agentic_workspace.files.walk import walk

        start = draft.workspace.existing(self.path or ".").name
        selection, files = Selection(draft.workspace, start, self.glob), walk(draft.workspace, start)
        names = [name for name, entry in files if selection.takes(name) and entry.is_file(follow_symlinks=False)]
        across.replace(draft, names, self.glob, search, self.replace, self.all)


class RenameSymbol(Operation):
    path: Path = Field(".", description="The file that defines it, if others have the name too.")
    search: Annotated[str, Aliases(*_OLD, "symbol", "old_name", "query", "name_path")] = Field(
        max_length=200, description="Its name, such as total or Cart.total."
    )
    replace: Annotated[str, Aliases(*_NEW, "new_name")] = Field(max_length=200, description="The new name.")

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.navigation import renaming

        if self.expected_sha256:
            draft.open(self.path, self.expected_sha256)
        renaming.rename(draft, self.path, self.search, self.replace)


class Create(OnCell):
    content: Content
    overwrite: Overwrite = False

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        if not (self.cell and self.set_cell(draft, self.content, insert=True)):
            texts.create(draft, self.path, self.content, self.overwrite, self.expected_sha256)


class Rewrite(OnCell):
    content: Content

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        if not self.set_cell(draft, self.content):
            texts.rewrite(draft, self.path, self.content, self.expected_sha256)


class Define(Operation):
    content: Content = Field(description="One or more whole functions or classes.")

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        texts.define(draft, self.path, self.content, self.expected_sha256)


class Splice(OnCell):
    content: Annotated[Content, Aliases("replace")]
    start_line: Annotated[
        int | None, Aliases("start", "from_line", "first_line", "line_start", "start_line_number", "line")
    ] = Field(None, description="The first line replaced, or the line to insert before, from 1.")
    end_line: Annotated[int | None, Aliases("end", "to_line", "last_line", "line_end", "end_line_number")] = Field(
        None, description="The last line replaced. start_line - 1 inserts."
    )
    insert_line: Annotated[int | None, Unpublished(), Aliases("after_line")] = Field(
        None, description="Insert after this line."
    )

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        first, last = self.start_line, self.end_line
        if first is None and self.insert_line is not None:
            first, last = self.insert_line + 1, self.insert_line
        if self.set_cell(draft, self.content):
            return
        if first is None or last is None:
            example = hint("edit", "splice", path=self.path[:200], start_line=..., end_line=..., content=...)
            message = "splice needs start_line and end_line. To add lines, use insert or append."
            raise Refusal("INVALID_INPUT", f"{message} Send: {example}")
        texts.splice(draft, self.path, first, last, self.content, self.expected_sha256)


class Append(Operation):
    content: Content

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        texts.append(draft, self.path, self.content, self.expected_sha256)


class Insert(Splice):
    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        if self.set_cell(draft, self.content, insert=True):
            return
        line = self.start_line if self.insert_line is None else self.insert_line + 1
        if line is None:
            way = hint("edit", "insert", path=self.path[:200], start_line=..., content=...)
            raise Refusal("INVALID_INPUT", f"insert needs start_line, the line to put the text before. Send: {way}")
        if (self.end_line or 0) > max(line, line + self.content.count("\n")):
            raise Refusal("INVALID_INPUT", "insert replaces no lines, so leave out end_line. To replace, use splice.")
        texts.splice(draft, self.path, max(1, line), max(1, line) - 1, self.content, self.expected_sha256)


class Copy(Operation):
    path: Annotated[str, _SOURCE] = Field(description="A file or a folder.")
    destination: Annotated[str, Aliases("dest", "dst", "to", "target", "new_path", "destination_path", "new_name")] = (
        Field(description="The new path.")
    )
    overwrite: Overwrite = False

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import paths

        paths.copy(draft, self.path, self.destination, self.overwrite, self.expected_sha256)


class Move(Copy):
    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import paths

        paths.move(draft, self.path, self.destination, self.overwrite, self.expected_sha256)


class Delete(OnCell):
    search: Annotated[str, Unpublished(), Aliases(*_OLD)] = ""
    start_line: Annotated[int, Unpublished()] = 0

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import paths

        if self.search or self.start_line > 0:
            example = hint("edit", "replace", path=self.path[:200], search=..., replace="")
            raise Refusal("INVALID_INPUT", f"delete removes a whole file, so nothing was done. For a part: {example}")
        if not self.set_cell(draft, None):
            paths.delete(draft, self.path, self.expected_sha256)


class Mkdir(Operation):
    path: Annotated[str, Aliases(*_PATH, "directory", "dir", "folder", "dir_path")] = Field(description="The folder.")

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import paths

        paths.mkdir(draft, self.path)


class Patch(Operation):
    path: Path = ""
    content: Annotated[str, Verbatim(), Aliases("patch", "diff", "input", "patch_text", "text", "unified_diff")] = (
        Field(description="A unified diff, or the *** Begin Patch form.")
    )

    def perform(self, draft: "Draft") -> None:
        from agentic_workspace.features.edits import texts

        texts.patch(draft, self.content, self.path, self.expected_sha256)
