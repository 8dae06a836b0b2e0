"""Ids of one kind of record, in the order they were made, without ever listing the folder."""

import re
import secrets
from collections.abc import Iterator
from itertools import islice

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store.folder import StoreFolder

# No look-alikes, for people who type ids and models that copy them.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def new_id(prefix: str) -> str:
    return f"{prefix}_{''.join(secrets.choice(_ALPHABET) for _ in range(5))}"


class Catalog:
    """Each record is `<folder>/<id><suffix>`, a file or a folder. `<folder>/index` has one id a line."""

    def __init__(self, store: StoreFolder, folder: str, prefix: str, noun: str, suffix: str = "") -> None:
        self.store, self.folder, self.prefix, self.noun, self.suffix = store, folder, prefix, noun, suffix

    def name(self, id: str) -> str:
        return f"{self.folder}/{id}{self.suffix}"

    def has(self, id: str) -> bool:
        return bool(re.fullmatch(rf"{self.prefix}_[a-z0-9]{{1,32}}", id)) and self.store.exists(self.name(id))

    def unused_id(self) -> str:
        while self.has(id := new_id(self.prefix)):
            pass
        return id

    def add(self, id: str, *, durable: bool = True) -> None:
        """Makes `id` the newest."""
        self.store.append(f"{self.folder}/index", id.encode(), durable=durable)

    def newest_first(self) -> Iterator[str]:
        seen = set()
        for line in self.store.lines_backwards(f"{self.folder}/index"):
            if (id := line.decode("ascii", "replace")) not in seen and self.has(id):
                seen.add(id)
                yield id

    def recent(self, most: int) -> list[str]:
        return list(islice(self.newest_first(), most))

    def pick(self, id: str | None) -> str:
        """`id` if it is real, the newest if it is omitted, and otherwise a refusal that lists the real ones."""
        if id and self.has(wanted := id.strip().lower()):
            return wanted
        real = self.recent(5)
        if real and not id:
            return real[0]
        known = f"The newest are {', '.join(real)}." if real else "There are none yet."
        raise Refusal("NOT_FOUND", f"There is no {self.noun}{f' {clip(id, 40)}' if id else ''}. {known}")
