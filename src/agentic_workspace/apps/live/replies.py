"""Keeps a model's replies by the hash of their request, so that a rerun pays only for the prompts that changed."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from agentic_workspace.base.system import sharing
from agentic_workspace.store import records

# How long a command took, and the ids that we give to calls.
_ACCIDENTS = re.compile(r"\d+\.\d+ ?m?s\b|duration_ms:? [\d.]+|\bc[0-9a-f]{8}\b")


@dataclass(frozen=True)
class KeptReply:
    body: str
    """As the server sent it."""
    seconds: float


class ReplyCache:
    """For one task, in the scratch folder `scratch`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self._times_asked: Counter[str] = Counter()

    def key(self, request: dict[str, Any]) -> str:
        """A request that is repeated within a task gets a new key, since it is repeated to get another reply."""
        text = json.dumps(request, sort_keys=True).replace(self.scratch.name, "")
        digest = hashlib.sha256(_ACCIDENTS.sub("", text).encode()).hexdigest()
        self._times_asked[digest] += 1
        return f"{digest}-{self._times_asked[digest]}"

    def get(self, key: str) -> KeptReply | None:
        path = self.folder / f"{key}.json"
        return records.loads(KeptReply, path.read_bytes()) if path.exists() else None

    def put(self, key: str, reply: KeptReply) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(records.dumps(reply))
        sharing.replace(Path(draft.name), self.folder / f"{key}.json")
