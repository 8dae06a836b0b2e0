"""Which programs may start, and what is said of one that may not."""

import os
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agentic_workspace.actions import Restriction
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.settings.schema import ANY, EXECUTABLES, LANGUAGE_TOOLS, PROJECTS_OWN
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import command_line, hint, setting_cure
from agentic_workspace.features.commands.policy import hazards
from agentic_workspace.features.commands.policy.meanings import SHELLS, program_name
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.shell.carried import is_activation
from agentic_workspace.features.commands.shell.parsing import COMPOUND
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn import programs, sandbox

SYNTAX = frozenset(
    {COMPOUND, "", ":", "[", "true", "false", "cd", "pushd", "popd", "export", "unset", "local", "declare", "readonly"}
    | {"read", "set", "shift", "exit", "return", "break", "continue", "wait", "type", "command", "exec", "time"}
    | {"deactivate", "shopt", "getopts", "mapfile", "readarray", "ulimit", "umask", "typeset", "jobs", "disown"}
)
"""Words of bash's own that start nothing, or only what is judged too."""
INTERPRETERS = {".py": "python", ".js": "node", ".mjs": "node"}
_UNJUDGED = SHELLS | {"eval", "source", ".", "trap", "alias", "builtin", "coproc"}
_CMD_WORDS = ("dir", "del", "erase", "copy", "move", "ren", "md", "rd", "cls")
_OTHER_WAYS = {
    ("ls", "dir", "tree", "pwd"): ("inspect", "list", ()),
    ("cat", "head", "tail", "type", "less"): ("inspect", "read", ("path",)),
    ("grep", "rg", "findstr"): ("inspect", "search", ("query",)),
    ("find",): ("inspect", "find", ("glob",)),
    ("rm", "del"): ("edit", "delete", ("path",)),
    ("mv", "move"): ("edit", "move", ("path", "destination")),
    ("cp", "copy"): ("edit", "copy", ("path", "destination")),
    ("mkdir",): ("edit", "mkdir", ("path",)),
    ("apply_patch", "applypatch"): ("edit", "patch", ("content",)),
    ("kill", "pkill", "killall", "taskkill"): ("command", "cancel", ("job_id",)),
}


@dataclass
class Allowlist:
    root: Path
    settings: Settings

    @cached_property
    def names(self) -> tuple[str, ...]:
        listed = self.settings.allowed_executables
        return LANGUAGE_TOOLS if listed == EXECUTABLES and not self.settings.shell else listed

    @cached_property
    def is_confined(self) -> bool:
        return not sandbox.obstacle(self.root, self.settings)

    @property
    def allows_any(self) -> bool:
        return ANY in self.names

    def spelled(self, word: str) -> str:
        """The name as the setting has it, or nothing."""
        bare = re.sub(r"\.(exe|cmd)$", "", word.lower()) if sys.platform == "win32" else word
        return next((name for name in self.names if name in (bare, word) and name not in (ANY, PROJECTS_OWN)), "")

    def allows(self, words: Sequence[str], folders: Collection[Path]) -> bool:
        """`folders` are all those that it may be started in."""
        word = words[0]
        if self.allows_any or self.spelled(word):
            return True
        if UNKNOWN in word or not self.settings.shell:
            return False
        if (at := wrappers.script_index(words)) is not None:
            return not words[at]  # The parser takes out a script that it could read, and its parts are judged instead.
        if word == "kill":
            return all(each.startswith(("%", "-")) or UNKNOWN in each for each in words[1:]) and self._trusts_project
        if word in ("bash", "sh", "source", "."):
            script = next((each for each in words[1:] if not re.fullmatch(r"-[neuxv]+", each)), "-")
            is_script = not script.startswith("-") and self._is_ours(script, folders)
            return is_script or (is_activation(list(words)) and bool({"python", "python3"} & set(self.names)))
        own = [each for folder in folders for each in programs.project_folders(self.root, folder)]
        if not re.search(r"[/\\]", word):
            return self._trusts_project and bool(programs.find(word, own))
        known = {*own, *programs.system_folders(self.root)}
        is_listed = all(os.path.dirname(os.path.normpath(folder / word)) in known for folder in folders)
        return (is_listed and bool(self.spelled(os.path.basename(word)))) or self._is_ours(word, folders)

    @property
    def _trusts_project(self) -> bool:
        return PROJECTS_OWN in self.names and self.is_confined

    def _is_ours(self, word: str, folders: Collection[Path]) -> bool:
        """The sandbox's temporary folder counts, since only this workspace's commands can have filled it."""
        named = [Path(os.path.normpath(folder / word)) for folder in folders]
        is_inside = all(path.is_relative_to(self.root) or path.is_relative_to("/tmp") for path in named)
        return self._trusts_project and bool(named) and UNKNOWN not in word and is_inside

    def restriction(self, refused: Sequence[Sequence[str]], action: str, is_whole: bool) -> Restriction:
        """`is_whole` means that the first is all that was sent, from the top folder, so another call can replace it."""
        words = refused[0]
        shown, bare = clip(words[0].replace(UNKNOWN, ""), 60), re.split(r"[/\\]", words[0])[-1]
        keepable = [each[0] for each in refused if re.fullmatch(r"[\w.+-]+", each[0]) and each[0] not in _UNJUDGED]
        way = self._instead(words, bare, action) if is_whole else ""
        way = f"Instead call: {way}" if way else ""
        if UNKNOWN in words[0] or bare in _UNJUDGED:
            message = f"What {shown or 'that option'} would run cannot be judged. Write out each command."
        elif bare != words[0]:
            why = "a project's own runs only in the sandbox" if PROJECTS_OWN in self.names else "only listed ones run"
            message = f"{shown} is a path. Name a program without its folder: {why}."
        elif sys.platform == "win32" and bare.lower() in _CMD_WORDS:
            message, keepable = f"{shown} is a word of cmd.exe, which is not used here.", []
        else:
            message = f"{shown} is not an allowed program."
            way = f"{way}\n{setting_cure('allowed_executables', clip(bare, 40), add=True)}".lstrip()
        return Restriction("NOT_ALLOWED", message, way, tuple(dict.fromkeys(keepable)))

    def _instead(self, words: Sequence[str], bare: str, action: str) -> str:
        again = ""
        if (runner := INTERPRETERS.get(os.path.splitext(bare)[1])) in self.names:
            again = command_line([str(runner), *words])
        elif program_name(bare) in self.names:
            again = command_line([program_name(bare), *words[1:]])
        elif program_name(bare) in SHELLS and len(words) == 3 and words[1].endswith("c"):
            again = words[2] if words[2].partition(" ")[0] in self.names else ""
        if again:
            return hint("command", action, command=again if len(again) <= 200 else ...)
        for tool, other, fields in (way for names, way in _OTHER_WAYS.items() if bare in names):
            operands = hazards.operands(words[1:])
            fits = fields[:1] == ("path",) and len(operands) == len(fields) == len(words) - 1 and len(str(words)) < 200
            return hint(
                tool, other, **(dict(zip(fields, operands, strict=True)) if fits else dict.fromkeys(fields, ...))
            )
        return ""
