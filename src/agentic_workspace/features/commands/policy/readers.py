"""Lines that only read, and so need no plan or approval.

This goes by names and arguments, so it can be wrong. That is safe, because such a line runs with the workspace
read-only and no network: one that does try to write just fails.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from agentic_workspace.base.system.names import is_remote
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import git_words
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.shell.parsing import COMPOUND, Line, Part
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.files.rules import repository_top
from agentic_workspace.spawn import programs

Reading = Literal["names", "contents"]
"""A line that opens no file but through git reads `names`. One that reads `contents` has the secret files hidden."""

_NAMES = ("ls", "pwd", "echo", "cd", "which", "stat", "true")
_TEXT_ONLY = ("", COMPOUND, ":", "[", "test", "false", "printf", "seq", "tr", "basename", "dirname", "read", "continue")
_PROGRAMS = frozenset(
    {*_NAMES, *_TEXT_ONLY, "break", "type", "date", "uname", "whoami", "id", "hostname", "nproc", "du", "df", "file"}
    | {"realpath", "readlink", "cat", "head", "tail", "grep", "egrep", "fgrep", "rg", "wc", "cut", "nl", "paste", "od"}
    | {"tac", "rev", "fold", "column", "comm", "diff", "cmp", "jq", "hexdump", "strings", "nm", "readelf", "objdump"}
    | {"size", "ldd", "otool", "sha256sum", "sha1sum", "shasum", "md5sum", "cksum"}
)
_WRITING_ARGUMENTS = {
    "sort": r"-[a-zA-Z]*o.*|--o.*",
    "tree": r"-[a-zA-Z]*o",
    "base64": r"-o|--output.*",
    "find": r"-delete|-fls|-fprint\w*",
    "sed": r"-[a-zA-Z]*[if].*|--(?:i|fi).*|(?:.*[;{\s/|#\d$])?[gpI]*[wWe](?:\s.*)?",
    "awk": r"-[fi].*|.*(?:print[^;}]*[>|]|system|getline).*",
}
_WRITES_SECOND_OPERAND = ("uniq", "xxd")
_VERSIONS = re.compile(
    r"(?:python3?|py|pip3?|uv|pytest|ruff|mypy|node|npm|tsc|deno|bun|git|gcc|g\+\+|cc|clang|make|cmake|ninja|gdb|perl"
    r"|ruby|php|javac?|rustc|cargo|go|sqlite3) (?:--version|-version|-V)|(?:node|npm|tsc|ruby|php|perl) -v|go version"
    r"|(?:pip3?|(?:python3?|py) -m pip|uv pip) (?:list|freeze|show(?: \w[\w.-]*)+)|npm (?:ls|list)(?: [\w@/.=-]+)*"
)
_FILTER = re.compile(r"cat|wc(?: -\w)?|(?:head|tail)(?: -n)?(?: -?\d+)?")
_SHARED_FOLDERS = ("/tmp", "/private/tmp", "/dev", "/usr", "/bin", "/lib", "/opt")
_KEPT_TO_A_FOLDER = ("status", "diff", "log", "show", "blame", "grep", "ls-files", "shortlog", "tag", "rev-parse")
_WIDENS = re.compile(r"--(?:no-)?rel.*|--full-(?:tree|diff)|-[sb]*v+|--verbose|[^-]?:.*|[^-][^:]*:.*")


def only_reads(text: str) -> bool:
    """Whether a command line changes nothing, going by its text alone."""
    try:
        line = Line(text)
    except Refusal:
        return False
    is_clear = bool(line.parts) and not (line.is_broken or line.doubt or line.background_jobs)
    return is_clear and all(map(_reads, line.parts))


def reading(judge: Judge, parts: Sequence[Part], cwd: Path) -> Reading | None:
    """None for a line that must pass the gate as any command does."""
    if not parts or not all(map(_reads, parts)):
        return None
    commands = [words for part in parts if part.words for words in wrappers.unwrapped(part.words)]
    with_git = [words for words in commands if git_words.split(words)]
    if not all(_stays_in_view(judge, words, cwd) for words in commands):
        return None
    if with_git and not (judge.may_change_git and all(_is_plain_git_read(judge, each, cwd) for each in with_git)):
        return None
    is_simple = not judge.variables and all(_opens_no_file(judge, part, cwd) for part in parts)
    if with_git and is_simple:
        is_at_top = cwd == judge.root and not any(words[0] == "cd" or "-C" in words[:3] for words in commands)
        is_simple = is_at_top and judge.repository.is_safe_to_read()
    if not judge.allowlist.is_confined:
        is_only_git = all(part.name == "git" or (part.is_fed and part.name not in _NAMES) for part in parts)
        return "names" if is_simple and with_git and is_only_git else None
    if is_simple:
        return "names"
    if judge.settings.inherit_environment:
        return None  # Its variables may be secrets, and many readers can print them.
    # git would take a hidden secret file for one that has changed.
    sees_files = any(not {"status", "diff", "describe"}.isdisjoint(words) for words in with_git)
    return None if sees_files and judge.repository.tracks_secrets() else "contents"


def _reads(part: Part) -> bool:
    if any(">" in operator for operator, _ in part.files):
        return False
    return not part.words or all(map(_is_reader, wrappers.unwrapped(part.words)))


def _is_reader(words: Sequence[str]) -> bool:
    """What it starts in turn is judged apart."""
    name, rest = words[0], words[1:]
    if name in _PROGRAMS or _VERSIONS.fullmatch(" ".join(words)):
        return True
    if name in _WRITING_ARGUMENTS:
        return not any(re.fullmatch(_WRITING_ARGUMENTS[name], word, re.DOTALL) for word in rest)
    if name in _WRITES_SECOND_OPERAND:
        return len([word for word in operands(rest) if not word.isdigit()]) <= 1 and UNKNOWN not in rest
    if name in ("xargs", "timeout", "time", "nice", "command"):
        return True
    if (at := wrappers.script_index(words)) is not None:
        return not words[at]
    return git_words.role(words) == "reads"


def _stays_in_view(judge: Judge, words: Sequence[str], cwd: Path) -> bool:
    """Whether it names no secret file, and nothing outside the workspace but the system's and the added folders."""
    if words[0] in (*_TEXT_ONLY, "echo"):
        return True
    added = [os.path.expanduser(folder) for folder in judge.settings.readable_folders]
    shown: list[Path | str] = [judge.root, *added, *(_SHARED_FOLDERS if words[0] != "git" else ())]
    for word in words[1:]:
        given = word.partition("=")[2] if word.startswith("-") else word
        if is_remote(given):
            return False
        if UNKNOWN in given or (words[0] == "cut" and given == "/"):
            continue
        path = Path(os.path.realpath(cwd / given))
        if not any(map(path.is_relative_to, shown)) and (os.path.lexists(path) or re.match(r"[^ ]*[*?]", given)):
            return False
        name = judge.workspace.name_of(str(path))
        if name and words[0] not in _NAMES and os.path.isfile(path) and judge.workspace.is_secret(name):
            return False
    return True


def _is_plain_git_read(judge: Judge, words: Sequence[str], cwd: Path) -> bool:
    """Whether it shows no more than `workspace_vcs` would. The history has files that the sandbox cannot hide."""
    call = git_words.split(words)
    if not call or any(UNKNOWN in word for word in words):
        return False
    if call.verb == "config":
        return git_words.is_plain_key(call.arguments[-1]) and not has(call.arguments, "lf", "--list", "--file")
    paths = [re.split("[:=]", word)[-1] for word in call.arguments]
    if any(os.path.isabs(path) or ".." in Path(path).parts or judge.workspace.is_secret(path) for path in paths):
        return False
    if repository_top(judge.root) in (judge.root, None):
        return True
    # The repository has more in it than the workspace does. For such a line, git is set to diff only this folder.
    return call.verb == "branch" or (call.verb in _KEPT_TO_A_FOLDER and not any(map(_WIDENS.fullmatch, call.arguments)))


def _opens_no_file(judge: Judge, part: Part, cwd: Path) -> bool:
    if part.assigns or part.files or part.is_nested or any(UNKNOWN in word for word in part.words):
        return False
    if part.name == "git":
        return True
    is_known = part.name in _NAMES or (part.is_fed and _FILTER.fullmatch(" ".join(part.words)))
    return bool(is_known) and not programs.find(part.name, programs.project_folders(judge.root, cwd))
