"""Sets what an item claims, once it is marked done, against what is really so."""

import os
import re
from collections.abc import Sequence
from itertools import islice

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.boards.board import Board, Item
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, evidence

MAX_NAMES = 50
MAX_WALKED = 50_000
_TESTS = re.compile(r"(?i)\b(tests?|tested|testing|pytest|jest|vitest|pass(es|ed|ing)|verif(y|ied)|lint(er)?)\b")
# Without a folder in front, only these endings make a word a file name: `os.path` and `example.com` are none.
_ENDINGS = re.compile(
    r"pyi?|ipynb|[cm]?[jt]sx?|jsonc?|md|rst|txt|toml|ya?ml|ini|cfg|html?|s?css|vue|svelte|go|rs|java|kt|swift|rb|php"
    r"|[ch](pp)?|cc|cs|sh|ps1|bat|sql|csv|xml|svg|png|jpe?g|pdf|lock"
)
_PRODUCTS = re.compile(r"(?i:node|next|nuxt|vue|react|express|three|d3|chart|nest|angular|ember)\.js|console\.\w+")


def remarks(board: Board, finished: Sequence[Item], workspace: Workspace, store: Store) -> list[str]:
    """What the model, and whoever reads its answer, should know about the items that it just marked done."""
    said = " ".join(text for item in finished for text in (item.text, item.note, *item.evidence))
    found = []
    if absent := missing_files(workspace, said):
        found.append(f"But {clip(', '.join(absent), 200)} {'does' if len(absent) == 1 else 'do'} not exist.")
    if early := next((item for item in finished if board.waits_for(item)), None):
        found.append(f"Item {early.number} depends on {board.waits_for(early)[0]}, which is not done.")
    if finished and (not board.open_items() or _TESTS.search(said)):
        found.append(evidence.current(store).sentence())
    return found


def missing_files(workspace: Workspace, text: str) -> list[str]:
    """The file names in `text` that are neither a path in the workspace nor the end of one."""
    quoted = re.findall(r"[`\"']([^`\"'\n]{1,200} [^`\"'\n]{1,200})[`\"']", text)
    for phrase in quoted[:MAX_NAMES]:
        if _may_exist(workspace, phrase):
            text = text.replace(phrase, " ")
    words = (re.sub(r"(:\d+(-\d+)?)*[.:!?]*$", "", word[:300]) for word in re.split(r"[\s,;()\[\]`\"']+", text))
    names = list(dict.fromkeys(filter(_is_file_name, (word.replace("\\", "/") for word in words))))[:MAX_NAMES]
    absent = [name for name in names if not _may_exist(workspace, name)]
    for seen, (path, _) in enumerate(islice(walk(workspace), MAX_WALKED) if absent else (), 1):
        # A name with spaces in it reaches us as its last word.
        absent = [name for name in absent if not f"/{path}".endswith((f"/{name}", f" {name}"))]
        if not absent or seen == MAX_WALKED:
            return []
    return absent


def _is_file_name(word: str) -> bool:
    stem, _, ending = word.rpartition(".")
    if not re.search(r"\w$", stem) or re.search(r"://|[*?<>{}=@$]|^(www\.|-)", word) or _PRODUCTS.fullmatch(word):
        return False
    return bool(_ENDINGS.fullmatch(ending) or ("/" in stem and re.fullmatch(r"[a-z]\w{0,7}", ending)))


def _may_exist(workspace: Workspace, name: str) -> bool:
    try:
        return os.path.lexists(workspace.resolve(name, near=False).path)
    except (Refusal, OSError):
        return True  # What lies outside is not ours to look at.
