"""`replace` in every file that a glob names."""

from agentic_workspace.base.texts import secrets, text
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import texts
from agentic_workspace.features.edits.draft import Draft

MAX_FILES = 1000


def replace(draft: Draft, names: list[str], glob: str, search: str, new: str, every: bool) -> None:
    """Only exact matches count: across files, a near one is more likely other code than a slip."""
    having = [name for name in names if _has(draft, name, search.replace("\r\n", "\n"))]
    if not having:
        raise Refusal("NO_MATCH", f"search is in none of the {count(len(names), 'file')} that {clip(glob)} names.")
    if len(having) > MAX_FILES:
        raise Refusal("TOO_LARGE", f"search is in {len(having):,} files; the limit is {MAX_FILES:,}. Narrow the glob.")
    if having[1:] and not every:
        way = "Set all to true, or give one path."
        raise Refusal("AMBIGUOUS_MATCH", f"search is in {len(having):,} files: {some(having, 5)}. {way}")
    for name in having:
        draft.tick()
        texts.replace(draft, name, search, new, every)


def _has(draft: Draft, name: str, search: str) -> bool:
    draft.tick()
    path = draft.workspace.root / name
    if draft.workspace.is_secret(name):
        return False
    if path.stat().st_size > draft.settings.max_editable_bytes:
        draft.notes.append(f"{clip(name, 200)} is too large to edit, and was passed over.")
        return False
    decoded = text.decode(path.read_bytes())
    return bool(decoded and secrets.unmask(search, decoded.text) in decoded.text.replace("\r\n", "\n"))
