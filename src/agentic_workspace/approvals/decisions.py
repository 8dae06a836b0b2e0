"""The user's word. Only front doors that a person operates call this; no tool does."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from agentic_workspace.approvals.book import Book
from agentic_workspace.approvals.request import Request
from agentic_workspace.errors import Refusal
from agentic_workspace.settings import Source, config_file
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store import journal, now

MAX_NOTE_CHARS = 2000
# An id that is copied from a chat often comes in quotes or Markdown. So does a name from the code, which is a note.
_ID = re.compile(r"([a-z]+_[a-z0-9]+)[.,:]?|\W*((?:plan|approval|tx)_[a-z0-9]+)\W*", re.IGNORECASE | re.ASCII)


def split_words(words: Sequence[str]) -> tuple[str | None, str]:
    """The id and the note in what follows `accept` or `deny`. A mistyped id must not become a note."""
    if words and (found := _ID.fullmatch(words[0])):
        return (found[1] or found[2]).lower(), " ".join(words[1:])
    return None, " ".join(words)


def accept(book: Book, id: str | None = None, note: str = "", *, only: Sequence[str] = (), via: str = "cli") -> Request:
    request = choose(book, id, note)
    if only:
        from agentic_workspace.files.rules import matcher

        if not request.is_plan:
            raise Refusal("INVALID_INPUT", f"--only limits a plan, and {request.id} is a single {request.kind}.")
        matcher(tuple(only))
    return _decide(book, request.id, "accepted", ("pending", "offered"), note, only, via)


def deny(book: Book, id: str | None = None, reason: str = "", *, via: str = "cli") -> Request:
    """Also takes back an acceptance. With no id and nothing pending, that of the plan in force."""
    if not id and not book.pending() and (plan := book.plan()) and plan.status == "accepted":
        id = plan.id
    return _decide(book, choose(book, id, reason).id, "denied", ("pending", "offered", "accepted"), reason, (), via)


def choose(book: Book, id: str | None, note: str = "") -> Request:
    if id:
        return book.get(id)
    if not (pending := book.pending()):
        raise Refusal("NOT_FOUND", f"Nothing is pending in {book.store.root}.")
    check_note(note, pending[0], pending)
    return pending[0]


def check_note(note: str, default: Request, pending: Sequence[Request]) -> None:
    """With no id given, a note that names another pending request leaves it unclear which one is meant."""
    words = re.findall("[a-z0-9]+", note.lower())
    if named := [each.id for each in pending if each.id != default.id and each.id.partition("_")[2] in words]:
        message = f"Nothing was decided: do you mean {named[0]} or {default.id}? Put the whole id first."
        raise Refusal("AMBIGUOUS_MATCH", message)


def rule_for(request: Request, prefix: str = "") -> str:
    """The rule that `accept --always` would keep: the whole command, or a `prefix` of it.

    Of a refused command it keeps the programs.
    """
    if request.programs and not prefix:
        return " ".join(request.programs)
    if request.kind != "command" or request.destructive or not request.argv:
        raise Refusal("INVALID_INPUT", f"--always is for a plain command, and {request.id} is not one.")
    try:
        words = shlex.split(prefix) or request.argv
    except ValueError as error:
        raise Refusal("INVALID_INPUT", f"The prefix cannot be read: {error}.") from None
    if request.argv[: len(words)] != words:
        raise Refusal("INVALID_INPUT", f"`{shlex.join(request.argv)}` does not start with `{prefix}`.")
    return shlex.join(words)


def rules(root: Path) -> list[str]:
    """Those in the config. One that a flag or a variable gives to this process must never be saved with them."""
    return list(Source(root).stored("approved_commands"))


def keep_rule(root: Path, request: Request, rule: str) -> str:
    """Returns what the user should be told."""
    if request.programs:
        allowed = [*Source(root).stored("allowed_executables"), *request.programs]
        config_file.save("allowed_executables", list(dict.fromkeys(allowed)), root)
        return f"Commands may now start {', '.join(request.programs)} here."
    config_file.save("approved_commands", list(dict.fromkeys([*rules(root), rule])), root)
    return f"Commands that start with `{rule}` now run here without asking."


def _decide(
    book: Book, id: str, status: str, allowed: tuple[str, ...], note: str, only: Sequence[str], via: str
) -> Request:
    refuse_under_command()
    if len(note) > MAX_NOTE_CHARS:
        raise Refusal("TOO_LARGE", f"A note may have {MAX_NOTE_CHARS:,} characters at most.")
    with book.store.lock():
        if (request := book.get(id)).status not in allowed:
            raise Refusal("STALE", f"{id} is {request.status}, so it cannot be {status} now.")
        request = book.update(request, status=status, decided=now(), note=note, only=list(only))
        if request.is_plan and status == "accepted":
            book.ledger.start_clock()
        summary = f"{status.capitalize()} via {via}: {request.title}" + (note and f" ({note})")
        journal.add(book.store, "decision", "accept" if status == "accepted" else "deny", summary, ids=[id])
    return request
