import click

from agentic_workspace.cli._common import open_store
from agentic_workspace.cli._requests import say_decided
from agentic_workspace.dispatch.approvals import Book, decisions


@click.command("deny")
@click.argument("words", nargs=-1, metavar="[ID] [REASON...]")
def command(words: tuple[str, ...]) -> None:
    """Deny one plan or approval, by default the newest pending. Denying an accepted plan locks it again."""
    book = Book(*open_store())
    say_decided(book, decisions.deny(book, *decisions.split_words(words)))
