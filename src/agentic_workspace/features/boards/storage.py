"""Boards on disk. Each change reads and writes its board under the store's lock, so servers lose none."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.boards.board import Board
from agentic_workspace.store import Catalog, Store, now


def create_hint() -> str:
    return hint("tasks", "create", title=..., items=[...])


def catalog(store: Store) -> Catalog:
    return Catalog(store, "tasks", "todo", "board", ".json")


def recent(store: Store, most: int) -> list[Board]:
    """Newest first, without any that is damaged."""
    boards = []
    for id in catalog(store).recent(most):
        with suppress(Refusal, OSError):
            boards.append(get(store, id))
    return boards


def get(store: Store, id: str) -> Board:
    """The newest when `id` is empty."""
    boards = catalog(store)
    if not boards.recent(1) and not boards.has(id):
        raise Refusal("NOT_FOUND", f"There is no board yet. Make one: {create_hint()}")
    board = store.load(boards.name(id := boards.pick(id)), Board)
    if not board or board.id != id or any(item.number != n for n, item in enumerate(board.items, 1)):
        raise Refusal("IO_ERROR", f"The board {id} is damaged, so it cannot be used. Make another: {create_hint()}")
    return board


@contextmanager
def creating(store: Store, title: str) -> Iterator[Board]:
    """A new board, which is saved unless the block raises."""
    with store.lock():
        boards = catalog(store)
        board = Board(boards.unused_id(), title, now(), now())
        yield board
        store.save(boards.name(board.id), board)
        boards.add(board.id)


@contextmanager
def changing(store: Store, id: str) -> Iterator[Board]:
    """A board to change, which is saved unless the block raises."""
    with store.lock():
        board = get(store, id)
        yield board
        board.updated = now()
        store.save(catalog(store).name(board.id), board)
