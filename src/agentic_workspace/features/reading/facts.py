"""`stat`: what a path is, without showing what it holds."""

import hashlib
import mimetypes
import os
import stat
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts import text
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.reading import content
from agentic_workspace.files.walk import levels
from agentic_workspace.files.workspace import Place, Workspace

SNIFF_BYTES = 5_000_000
LAST_SECOND = 32_000_000_000
"""Windows has no local time after the year 3000, nor a naive one in the first day of 1970."""


def kind_of(name: str) -> str:
    known = mimetypes.types_map.get(os.path.splitext(name)[1].lower(), "text/")
    return "a binary file" if known.startswith("text/") or "octet" in known else f"a binary file ({known})"


def describe(workspace: Workspace, path: str, call: Call) -> Result:
    place, data = workspace.existing(path, follow=False), dict[str, Any]()
    words = []
    if place.path.is_symlink():
        try:
            target = workspace.existing(path)
        except Refusal as refusal:
            where = "outside the workspace" if refusal.code == "OUTSIDE_WORKSPACE" else "nowhere"
            return Result(f"{place.given}: a link that leads {where}.", data={"path": place.name, "type": "link"})
        place, data["linkTo"] = target, target.name
        words.append(f"a link to {target.name}")
    status = os.stat(place.path)
    changed = datetime.fromtimestamp(min(max(0, status.st_mtime), LAST_SECOND), UTC).astimezone()
    data |= {"path": place.name, "mode": f"{stat.S_IMODE(status.st_mode):o}", "modified": changed.isoformat()}
    if stat.S_ISDIR(status.st_mode):
        _, folders, files = next(levels(workspace, place.name), ("", [], []))
        data["type"] = "folder"
        words.append(f"a folder with {count(len(files), 'file')} and {count(len(folders), 'folder')}")
    elif stat.S_ISREG(status.st_mode):
        data |= {"type": "file", "bytes": status.st_size}
        # A hash would let a short secret be guessed.
        secret = any(map(workspace.is_secret, place.names))
        words += [count(status.st_size, "byte"), *(["secret"] if secret else _contents(place, data, call))]
    else:
        data["type"] = "special"
        words.append("a pipe, socket or device")
    words += [f"mode {data['mode']}", f"modified {changed:%Y-%m-%d %H:%M}"]
    return Result(
        f"{place.given}: {', '.join(words)}.", "sha256 " + data["sha256"] if "sha256" in data else "", data=data
    )


def _contents(place: Place, data: dict[str, Any], call: Call) -> list[str]:
    """Adds to `data` what one pass over the file shows, and gives the same in words."""
    with open_plain(place.path) as file:
        first = file.read(min(SNIFF_BYTES, data["bytes"] + 1))
        encoding = text.sniff(first, whole=len(first) < SNIFF_BYTES)
        ends, last = _line_ends(content.blocks(file, first, encoding), call) if encoding else (Counter(), "")
        file.seek(0)
        digest = hashlib.sha256()
        while block := file.read(content.BLOCK_BYTES):
            if call.must_stop():
                return ["too big to examine in time"]
            digest.update(block)
    data |= {"sha256": digest.hexdigest(), "binary": not encoding}
    if not encoding:
        return [kind_of(place.name)]
    breaks = ends["LF"] + ends["CRLF"]
    unfinished = last not in ("", "\n" if breaks else "\r")
    style = "mixed" if len(ends) > 1 else next(iter(ends), "none")
    data |= {"encoding": encoding.name, "bom": bool(encoding.bom), "lineEnds": style}
    data["lines"] = (breaks or ends["CR"]) + unfinished
    tally = f" ({', '.join(f'{times:,} {end}' for end, times in ends.items())})" if style == "mixed" else ""
    words = [count(data["lines"], "line"), encoding.name + (" with BOM" if encoding.bom else "")]
    if ends:
        words.append(f"{style} line ends{tally}")
    if unfinished:
        words.append("no final newline")
    return words


def _line_ends(blocks: Iterator[str], call: Call) -> tuple[Counter[str], str]:
    """How many there are of each kind, and the last character."""
    ends, last = Counter[str](), ""
    for block in filter(None, blocks):
        pairs = block.count("\r\n") + (last + block[0] == "\r\n")
        ends.update(CRLF=pairs, LF=block.count("\n") - pairs, CR=block.count("\r") - pairs)
        last = block[-1]
        if call.must_stop():
            break
    return +ends, last
