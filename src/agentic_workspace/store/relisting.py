"""Writes the index again from the transactions' own records, when it has lost some of them."""

from dataclasses import replace

from agentic_workspace.base.texts.words import count
from agentic_workspace.store import index, intents, transactions
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.index import Index, Line
from agentic_workspace.store.transactions import Transaction


def unlisted(store: StoreFolder) -> list[str]:
    """It reads the whole index, so its cost grows with the history."""
    listed = {line.id for line in Index(store).lines()}.union(intents.ids(store))
    return [id for id in store.names("transactions") if id not in listed and transactions.find(store, id)]


def mend(store: StoreFolder, *, thorough: bool) -> None:
    """Unless it is `thorough`, only an index without one good line is noticed."""
    if (not thorough and next(Index(store).lines(), None)) or not unlisted(store):
        return
    with store.lock():
        if not (missing := unlisted(store)):
            return
        found = filter(None, (transactions.find(store, id) for id in store.names("transactions")))
        lines = [_line(each).encode() + b"\n" for each in sorted(found, key=_order)]
        store.write(index.NAME, b"".join(lines))
        store.save(index.TRIMMED, replace(Index(store).trimmed(), offset=0))
    store.notices.append(f"The history's index had lost {count(len(missing), 'transaction')}, and was written again.")


def _line(transaction: Transaction) -> Line:
    return Line(transaction.id, "planned" if transaction.status == "planned" else "committed", transaction.total)


def _order(transaction: Transaction) -> tuple[int, bool, str]:
    return transaction.total, transaction.status == "planned", transaction.created
