from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result, Tool, Verbatim
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.notes import files, finding, names
from agentic_workspace.features.notes.names import MEMORY, Note
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import Store

tool = Tool(
    "notes",
    "Keep facts for later chats. Without name: MEMORY.md.",
    {"name": "", "content": "", "query": ""},
)


class Which(Args):
    name: Annotated[str, Aliases("title", "note_name", "key", "path", "file", "filename", "topic", "id")] = Field(
        "", max_length=1000, description="The note's name; MEMORY.md when omitted."
    )
    memory: bool = Field(False, description="Use MEMORY.md.")


class Read(Which):
    version: int = Field(0, ge=0, description="An earlier version's number; the current text when omitted.")


class NoteText(Which):
    content: Annotated[str, Verbatim(), Aliases("text", "body", "note", "value", "fact", "entry", "data")] = Field(
        description="The text."
    )


class Search(Args):
    query: Annotated[str, Aliases("q", "search", "text", "pattern", "keywords", "term")] = Field(
        max_length=1000, description="Words to look for in all notes."
    )


@tool.action("read", "Read a note, or MEMORY.md.", aliases=("get", "show", "view", "load", "open", "recall"))
def read(args: Read, store: Store, call: Call) -> Result:
    note = _chosen(args, store)
    if note == MEMORY and not args.version and not store.exists(note.file):
        others = ", ".join(other.name for other in names.existing(store))
        return Result("MEMORY.md is empty." + (others and f" Named notes: {clip(others, 300)}"), data=_data(note))
    text = files.read(store, note, args.version).rstrip("\n")
    lines, more = text.count("\n") + bool(text), ""
    if len(text) > call.budget:
        end = text.rfind("\n", 0, call.budget)
        text = text[: end if end > 0 else call.budget]
        path = files.version_path(note, args.version) if args.version else f"{STORE}/{note.file}"
        more = f"The rest: {hint('inspect', 'read', path=path, start_line=text.count(chr(10)) + 1 + (end > 0))}"
    version = f" version {args.version}" if args.version else ""
    return Result(f"{note.name}{version}, {count(lines, 'line')}:", text, more, data=_data(note))


@tool.action(
    "write",
    "Replace a note's whole text, or make the note. The earlier text is kept as a version.",
    {"name": "design", "content": "Prices are kept in cents."},
    aliases=("create", "save", "set", "put", "update", "new", "replace"),
    writes=True,
)
def write(args: NoteText, store: Store) -> Result:
    note = _with_text(args, store)
    saved = files.write(store, note, args.content)
    if not saved.changed:
        return Result(f"{note.name} already has that text.", data=_data(note))
    summary = f"Wrote {note.name} ({count(saved.lines, 'line')}).{_kept(note, saved.kept)}"
    return Result(summary, data=_data(note, saved.kept))


@tool.action(
    "append",
    "Add lines to the end of a note, or of MEMORY.md.",
    {"content": "The tests run with pytest."},
    aliases=("add", "remember", "note", "log", "store"),
    writes=True,
)
def append(args: NoteText, store: Store) -> Result:
    note = _with_text(args, store)
    saved = files.append(store, note, args.content)
    recoded = f" It is UTF-8 now.{_kept(note, saved.kept)}" if saved.kept else ""
    return Result(f"Added to {note.name} (now {count(saved.lines, 'line')}).{recoded}", data=_data(note, saved.kept))


@tool.action("search", "Find the best lines in all notes.", {"query": "tests"}, aliases=("find", "grep", "query"))
def search(args: Search, store: Store) -> Result:
    hits, total = finding.search(store, args.query)
    if not hits:
        return Result(f"No note matches. See them all: {hint('notes', 'list')}", data={"matches": 0})
    summary = f"{count(total, 'matching line')}, {f'the best {len(hits)}' if total > len(hits) else 'best first'}:"
    return Result(summary, "\n".join(f"{hit.note}:{hit.line}: {hit.text}" for hit in hits), data={"matches": total})


@tool.action("list", "List the notes, each with its first line.", aliases=("ls", "all"))
def list_notes(args: Args, store: Store) -> Result:
    texts = dict(files.readable(store))
    notes = [*([MEMORY] if MEMORY in texts else []), *names.existing(store)]
    lines = [f"{note.name}: {_gist(texts[note]) if note in texts else '(cannot be read)'}" for note in notes]
    return Result(f"{count(len(lines), 'note')}:" if lines else "No notes yet.", "\n".join(lines))


@tool.action(
    "delete", "Delete a note. Its text is kept as a version.", {"name": "design"}, aliases=("remove", "rm"), writes=True
)
def delete(args: Which, store: Store) -> Result:
    if not (args.name.strip() or args.memory):
        raise Refusal("INVALID_INPUT", f"Name the note to delete. Send: {hint('notes', 'delete', name=...)}")
    note = _chosen(args, store)
    kept = files.delete(store, note)
    return Result(f"Deleted {note.name}.{_kept(note, kept)}", data=_data(note, kept))


def _chosen(args: Which, store: Store) -> Note:
    note = names.named(store, args.name)
    if args.memory and note != MEMORY:
        raise Refusal("INVALID_INPUT", f"memory means MEMORY.md, but name is {note.name}. Send only one of them.")
    return note


def _with_text(args: NoteText, store: Store) -> Note:
    if not args.content.strip():
        way = hint("notes", "append", content=...)
        raise Refusal("INVALID_INPUT", f"content is empty, so nothing was saved. Example: {way}")
    return _chosen(args, store)


def _gist(text: str) -> str:
    return f"{clip(text.strip().partition(chr(10))[0], 70)} ({count(len(text.splitlines()), 'line')})"


def _kept(note: Note, version: int) -> str:
    return f" The earlier text is in {files.version_path(note, version)}" if version else ""


def _data(note: Note, kept: int = 0) -> dict[str, object]:
    return {"name": note.name, "path": f"{STORE}/{note.file}"} | ({"keptVersion": kept} if kept else {})
