"""A `glob` argument: which files a call is about."""

import os
import re
from collections.abc import Callable

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files import globs
from agentic_workspace.files.walk import prefix_of
from agentic_workspace.files.workspace import Workspace

MAX_EXPANSIONS = 500


class Selection:
    """Globs, separated by commas, in any letter case. `{a,b}` gives a choice and a leading `!` leaves out.

    One without a slash is matched against a file's name; one with a slash against its path from the workspace's
    top or from `start`.
    """

    def __init__(self, workspace: Workspace, start: str, glob: str) -> None:
        listed = [_plain(workspace, start, each.strip()) for each in _expand("{" + glob + "}") if each.strip()]
        # A name such as `[id].tsx` is more likely meant than a choice of letters.
        listed += [each.replace("[", "\\[") for each in listed if "[" in each and "\\" not in each]
        self.wanted = [each for each in listed if not each.startswith("!")]
        self._wanted = _either(self.wanted, start, "")
        self._unwanted = _either([each[1:] for each in listed if each.startswith("!")], start, "(?:/.*)?")

    def takes(self, name: str) -> bool:
        return bool(not self._wanted or self._wanted(name)) and not (self._unwanted and self._unwanted(name))


def _either(listed: list[str], start: str, tail: str) -> Callable[[str], object] | None:
    anywhere, below = "(?:.*/)?" if tail else "(?>.*/)?+", f"(?:{re.escape(prefix_of(start))})?"
    expressions = [(below if "/" in glob else anywhere) + globs.translate(glob.lstrip("/")) + tail for glob in listed]
    return re.compile("|".join(expressions), re.I | re.S).fullmatch if listed else None


def _plain(workspace: Workspace, start: str, glob: str) -> str:
    """The usual loose spellings: `.py`, `./src/*`, `src\\*.py`, `**.py`, a folder's name."""
    sign, glob = "!" if glob.startswith("!") else "", glob.removeprefix("!").strip("\"'")
    glob = re.sub(r"\\(?![][])", "/", workspace.name_of(glob) or glob).removeprefix("./")
    glob = re.sub(r"(^|/)\*\*(?=\.)", r"\1**/*", glob)
    if glob.endswith("/") or (not sign and os.path.isdir(workspace.root / start / glob.lstrip("/"))):
        return f"{sign}{glob.rstrip('/')}/**".removeprefix("./")
    return sign + ("*" if re.fullmatch(r"\.\w+", glob) else "") + glob


def _expand(glob: str) -> list[str]:
    done, waiting = set[str](), [glob]
    for _ in range(MAX_EXPANSIONS):
        if not waiting:
            return sorted(done)
        if choice := re.search(r"\{([^{}]*)\}", each := waiting.pop()):
            waiting += [each[: choice.start()] + one + each[choice.end() :] for one in choice[1].split(",")]
        else:
            done.add(each)
    raise Refusal("TOO_LARGE", f"The glob {clip(glob[1:-1])} has too many choices. Use a simpler one.")
