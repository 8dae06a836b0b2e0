"""Checks Python with the compiler itself, and where it can, only the block that holds the edit."""

import ast
import re
import warnings

from agentic_workspace.files.diffs import common_ends

NAME = "<edited>"
MAX_BLOCKS = 2
_HEADER = re.compile(r"([ \t]*)(?:async def|def|class) |()(?!(?:else|elif|except|finally)\b)[^\W\d]")
_NEWER = re.compile(r"""^\s*type \w|(def|class) \w+\[|\b(?i:[ft]r?|r[ft])["']|except \w[\w.]*,|^\s*lazy """)
_STATEMENT = re.compile(r"(?m)^([ \t]*)[^\s#)\]}]")


def first_error(text: str) -> SyntaxError | None:
    # Not `catch_warnings`, which is not safe in threads.
    warnings.filterwarnings("ignore", module=NAME)
    try:
        compile(text, NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def may_be_newer(error: SyntaxError) -> bool:
    """Whether it may be syntax of a later Python than the one that we run on."""
    return bool(_NEWER.search((error.text or "")[:500]))


def block_is_sound(old: str, new: str) -> bool:
    """Whether a block around the edit compiles by itself, both before and after. If not, the whole file decides."""
    head, tail = common_ends(old, new)
    start = new.rfind("\n", 0, head) + 1
    old_end = old.find("\n", len(old) - tail) + 1 or len(old)
    changed = old[start:old_end] + "\n" + new[start : old_end + len(new) - len(old)]
    if '"""' in changed or "'''" in changed or "__future__" in changed:
        return False  # What these do reaches beyond any block.
    depth = min((len(found[1]) for found in _STATEMENT.finditer(changed)), default=0)
    for _ in range(MAX_BLOCKS):
        start, indent = _header_above(new, start, depth)
        below = re.compile(rf"(?m)^[ \t]{{0,{indent}}}(?!(?:else|elif|except|finally)\b)[^\s#)\]}}]").search(
            old, old_end
        )
        end = below.start() if below else len(old)
        if not start and end == len(old):
            return False
        versions = old[start:end], new[start : end + len(new) - len(old)]
        try:
            if not any(first_error(("if 1:\n" if indent else "") + block) for block in versions):
                return True
        except (RecursionError, MemoryError, ValueError):
            return False
        depth = 0
    return False


def _header_above(text: str, position: int, depth: int) -> tuple[int, int]:
    """The start and indent of the nearest definition that is no deeper than `depth`, or of a top-level statement."""
    while position:
        position = text.rfind("\n", 0, position - 1) + 1
        if (found := _HEADER.match(text, position)) and (indent := len(found[1] or "")) <= depth:
            return position, indent
    return 0, 0
