"""What a command really starts. Rules judge these meanings, so that another spelling does not get past them.

This reads arguments, not programs: `python x.py` can do anything, and only the sandbox binds that.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.words import UNKNOWN, segments

MAX_DEPTH = 8
MAX_LAUNCHER_WORDS = 24
Words = tuple[str, ...]
GitConfig = Callable[[Sequence[str]], dict[str, str]]
"""Given git's global options, its aliases and `help.autocorrect`."""

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh"})
# A program, and the subcommands after which it starts another. None is for one that always does.
_LAUNCHERS: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(("npx", "pnpx", "bunx", "uvx", "yarn", "pnpm", "corepack", "sudo", "eval")),
    **dict.fromkeys(("cross-env", "dotenv", *SHELLS)),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "rustup"), ("run",)),
    "npm": ("exec", "exe", "x", "explore"),
}
_SAME = {"py": "python", "pythonw": "python", "nodejs": "node", "yarnpkg": "yarn"}
_NPM = {"i": "install", "add": "install", "run-script": "run", "t": "test", "rm": "uninstall", "remove": "uninstall"}
# npm takes any prefix that names one command.
_NPM |= {verb[:end]: verb for verb, least in (("publish", 2), ("unpublish", 3)) for end in range(least, len(verb))}
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source", "--shallow-file")
# An alias cannot replace a built-in command, so for these the configuration need not be read.
_GIT_BUILT_IN = frozenset(
    {"status", "diff", "log", "show", "blame", "add", "commit", "checkout", "switch", "restore", "reset", "clean"}
    | {"branch", "stash", "pull", "push", "fetch", "rm", "mv", "tag", "rev-parse", "ls-files", "grep", "init"}
    | {"clone", "config", "remote", "merge", "rebase", "revert", "apply", "worktree", "update-ref", "reflog"}
    | {"cherry-pick", "am", "gc", "prune"}
)


def program_name(word: str) -> str:
    """`/usr/bin/Python3.12.exe` and `python` are one program to a rule."""
    name = re.sub(r"\.(exe|cmd|bat|com)$|(?<=.)@.*", "", re.split(r"[/\\]", word)[-1].lower())
    return _SAME.get(name) or re.sub(r"^(python|pip)[\d.]*$", r"\1", name)


def meanings(words: Sequence[str], git_config: GitConfig) -> list[Words]:
    """The command itself, then each that it starts. Programs are by `program_name`; git's subcommand comes second."""
    found: dict[Words, None] = {}
    seen, level = {tuple(words)}, [tuple(words)]
    for _ in range(MAX_DEPTH):
        inner: list[Words] = []
        for each in filter(None, level):
            plain = _plain(each)
            found[plain] = None
            inner += _git_inner(each, plain, git_config) if plain[0] == "git" else _inner(plain)
        if not (level := [each for each in dict.fromkeys(inner) if each not in seen]):
            return list(found)
        seen.update(level)
        if len(seen) > MAX_DEPTH * MAX_LAUNCHER_WORDS * 4:
            break
    raise Refusal("NOT_ALLOWED", "That command starts others too deeply to be judged. Call the program directly.")


def _plain(words: Words) -> Words:
    name, rest = program_name(words[0]), words[1:]
    if name.startswith("git-"):
        return "git", name[4:], *rest
    if name == "git":
        return name, *rest[_git_options(rest) :]
    return spelled_out(words)


def spelled_out(words: Sequence[str]) -> Words:
    """With the program by `program_name`, and npm's short commands in full."""
    name = program_name(words[0])
    return name, *(_NPM.get(word, word) if name == "npm" else word for word in words[1:])


def _git_options(rest: Words) -> int:
    """How many words come before the subcommand."""
    at = 0
    while at < len(rest) and rest[at].startswith("-"):
        at += 2 if rest[at] in _GIT_VALUED else 1
    return at


def _git_inner(words: Words, plain: Words, git_config: GitConfig) -> Iterator[Words]:
    if len(plain) < 2 or plain[1] in _GIT_BUILT_IN - {"rebase"}:
        return
    if plain[1] in ("submodule", "rebase", "bisect"):  # They run the command given to foreach, --exec or run.
        yield from _started(tuple(word.removeprefix("--exec=") for word in plain[2:]))
        return
    options = words[1 : 1 + _git_options(words[1:])] if program_name(words[0]) == "git" else ()
    config = git_config(options)
    if (alias := config.get(f"alias.{plain[1].lower()}")) is None:
        if config.get("help.autocorrect", "0") not in ("0", "false", "off", "no", "never", "show", "prompt"):
            message = f"git may guess what {clip(plain[1], 40)} means (help.autocorrect), so it cannot be judged."
            raise Refusal("NOT_ALLOWED", f"{message} Use a common git command, spelled in full.")
    elif alias.startswith("!"):
        for each in segments(alias[1:]):
            yield from _started((*each, *plain[2:]))
    else:
        yield "git", *options, *(word for each in segments(alias) for word in each), *plain[2:]


def _inner(words: Words) -> Iterator[Words]:
    name, rest = words[0], words[1:]
    if name == "python":
        for at, word in enumerate(rest):
            if module := re.fullmatch(r"-[A-Za-z]*?m(.*)", word):
                yield (module[1], *rest[at + 1 :]) if module[1] else rest[at + 1 :]
                return
    elif name in wrappers.WRAPPERS or name == "find":
        for inner in wrappers.started(words):
            yield from _started(rest) if inner == [UNKNOWN] else [tuple(inner)]
    elif name in _LAUNCHERS:
        verbs = _LAUNCHERS[name]
        start = 0 if verbs is None else next((at + 1 for at, word in enumerate(rest) if word in verbs), len(rest))
        yield from _started(rest[start:])


def _started(rest: Words) -> Iterator[Words]:
    """A launcher's options may take values, so any early word may be the program, or a script for a shell."""
    early = [at for at, word in enumerate(rest) if not word.startswith("-") or word.startswith("--call=")]
    for at in early[:MAX_LAUNCHER_WORDS]:
        if re.search(r"\s", script := rest[at].removeprefix("--call=")):
            for each in segments(script)[:MAX_LAUNCHER_WORDS]:
                yield from (tuple(each[skip:]) for skip in range(min(len(each), 4)))
        yield rest[at:]
