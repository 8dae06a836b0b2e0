"""What a git command does, going by its words, and whether it may run outside the sandbox."""

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.words import UNKNOWN

Role = Literal["reads", "changes", "other"]
"""`other` writes no repository that exists, so it runs as any program does."""

LEAVING = ("push", "pull", "fetch", "ls-remote", "branch", "remote", "config")
"""These may need the user's credentials or write the config, so they run outside the sandbox where they can."""
MUST_LEAVE = ("push", "remote", "config")
_READS = frozenset(
    {"status", "diff", "log", "show", "blame", "shortlog", "describe", "rev-parse", "rev-list", "ls-files", "ls-tree"}
    | {"merge-base", "check-ignore", "check-attr", "grep", "show-ref", "for-each-ref", "name-rev", "count-objects"}
    | {"diff-tree", "cherry", "show-branch", "whatchanged"}
)
_OTHERS = ("init", "clone", "help", "version", "archive", "format-patch", "clean", "cat-file", "bundle", "range-diff")
_APPLIES_TO_INDEX = ("--index", "--cached", "--3way", "--intent-to-add")
_HARMLESS_OPTIONS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs")
_LISTS = re.compile(r"-[avrl]+|-n\d*|--(?:list|all|remotes|verbose|show-current|no-color|sort=.*|format=.*)")
_FILTERS = re.compile(r"-l|--(?:list|contains|merged|no-merged|points-at)")
_RUNS_OR_WRITES = (
    "--output",
    "--no-index",
    "--ext-diff",
    "--textconv",
    "--open-files-in-pager",
    "--contents",
    "--text",
)
_GOING_ON = "--continue --abort --skip"
# Outside the sandbox only these options are let through. Those that end in = take a value.
_OPTIONS = {
    "push": "-u --set-upstream -f --force --force-with-lease --force-if-includes -d --delete --tags --follow-tags"
    " --all --atomic --no-verify -n --dry-run",
    "fetch": "--all -p --prune -t --tags --no-tags --unshallow --depth= --deepen=",
    "pull": "-r --rebase --no-rebase --ff --ff-only --no-ff --no-edit --tags -p --prune --autostash"
    " --allow-unrelated-histories",
    "ls-remote": "--heads --tags --refs",
    "branch": "-d -D --delete -m -M --move -f --force -u= --set-upstream-to= --unset-upstream -t --track --no-track",
    "remote": "",
    "config": "--local --unset",
    "checkout": "-b= -t --track --detach",
    "switch": "-c= --create= -t --track -d --detach",
    "commit": "-m= --message= -a --all -am= -qm= -qam= --amend --no-edit --allow-empty -s --signoff -S -n --no-verify"
    " --fixup= --author=",
    "tag": "-a -s -m= -am= --message=",
    "merge": f"--ff --no-ff --ff-only --squash --no-commit --no-edit -m= {_GOING_ON}",
    "rebase": f"--onto= --autostash {_GOING_ON}",
    "cherry-pick": f"-x -m= {_GOING_ON}",
    "revert": f"--no-edit -m= {_GOING_ON}",
}
_PLAIN_KEYS = re.compile(
    r"(?i)user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune"
    r"|core\.(autocrlf|eol|filemode|ignorecase|quotepath)|merge\.(ff|conflictstyle)|advice\.\w+|color\.\w+"
)
_HOSTED = re.compile(r"(?:https|ssh)://\w[\w.@:-]*/[\w./~-]+|\w[\w.-]*@\w[\w.-]*:[\w./~-]+")


class GitCall(NamedTuple):
    folder: str
    """What its `-C` options name, or a dot."""
    words: list[str]
    """From the verb on."""
    sets_config: bool = False

    @property
    def verb(self) -> str:
        return self.words[0]

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]


def split(words: Sequence[str]) -> GitCall | None:
    """None if it is not git with a verb, or if an option before the verb is unknown or names another repository."""
    if not words or words[0] != "git":
        return None
    folder, sets_config, rest = ".", False, list(words[1:])
    while rest and rest[0].startswith("-"):
        option = rest.pop(0)
        if option == "-C" and rest and UNKNOWN not in rest[0]:
            folder = os.path.join(folder, rest.pop(0))
        elif option == "-c" and rest:
            sets_config = True
            del rest[0]
        elif option not in _HARMLESS_OPTIONS:
            return None
    return GitCall(folder, rest, sets_config) if rest else None


def role(words: Sequence[str]) -> Role:
    """A verb that is not known, such as an alias, is taken to change the repository."""
    if not (call := split(words)) or "--help" in call.arguments[:1]:
        return "other"
    if call.verb not in _READS and not _only_lists(call.verb, call.arguments):
        is_plain_apply = call.verb == "apply" and not has(call.arguments, "3N", *_APPLIES_TO_INDEX)
        return "other" if call.verb in _OTHERS or is_plain_apply else "changes"
    options = [word for word in call.arguments if not word.startswith(("-S", "-G", "-L"))]  # Their values are attached.
    letters = {"grep": "Oa", "branch": "", "tag": "", "config": ""}.get(call.verb, "a")
    return "other" if call.sets_config or has(options, letters, *_RUNS_OR_WRITES) else "reads"


def _only_lists(verb: str, rest: list[str]) -> bool:
    if verb in ("branch", "tag"):
        options = [word for word in rest if word.startswith("-") and (verb, word) != ("tag", "-a")]
        is_filtered = any(map(_FILTERS.fullmatch, options))
        known = all(_LISTS.fullmatch(word) or _FILTERS.fullmatch(word) for word in options)
        return known and (is_filtered or len(options) == len(rest))
    if verb == "clean":
        return bool(rest) and all(re.fullmatch(r"-[dxX]*n[dxX]*|--dry-run", word) for word in rest)
    if verb == "config":
        options = [word for word in rest if word.startswith("-")]
        is_query = len(operands(rest)) == 1 and set(options) <= {"--global", "--local", "--system", "--show-origin"}
        return is_query or has(rest, "l", "--list", "--get-all", "--get-regexp")
    listing: dict[str, tuple[list[str], ...]] = {"stash": (["list"], ["show"]), "remote": ([], ["-v"], ["get-url"])}
    listing |= {"worktree": (["list"],), "bisect": (["log"],)}
    is_reflog = verb == "reflog" and {"expire", "delete"}.isdisjoint(rest)
    return is_reflog or rest[:1] in listing.get(verb, ())


def is_plain_key(key: str) -> bool:
    """Whether it is a config key that can name no program and holds no secret."""
    return bool(_PLAIN_KEYS.fullmatch(key))


def refuse_setting_programs(words: Sequence[str]) -> None:
    """For words that start with git and its verb."""
    verb, rest = "".join(words[1:2]), list(words[2:])
    if verb == "config" and not _only_lists(verb, rest) and not has(rest, "", "--help"):
        key = "".join(operands(rest)[:1])
        if not is_plain_key(key) or has(rest, "fe", "--global", "--system", "--file", "--edit"):
            message = f"A command may set only plain keys in this repository, such as user.name, not {clip(key, 40)}"
            raise Refusal("NOT_ALLOWED", f"{message} or anything global. Ask the user to set it.")
    if verb in ("clone", "init") and has(rest, "c", "--config", "--template"):
        raise Refusal("NOT_ALLOWED", f"git {verb} may not be given a config or a template: they can name programs.")


def vetted(words: Sequence[str]) -> list[str] | None:
    """The operands of a command, from its verb on, that may run outside the sandbox. None if it may not."""
    verb, *rest = words
    if verb not in _OPTIONS or any(UNKNOWN in word for word in words):
        return None
    known, found, pending = [*_OPTIONS[verb].split(), "-q", "--quiet", "-v", "--verbose"], [], iter(rest)
    for word in pending:
        if word == "-" or not word.startswith("-"):
            found.append(word)
        elif f"{word}=" in known:
            next(pending, None)
        elif word not in known and not (word.startswith("--") and f"{word.partition('=')[0]}=" in known):
            return None
    if verb == "remote":
        sets_address = found[:1] in (["add"], ["set-url"]) and len(found) == 3 and _HOSTED.fullmatch(found[2])
        return found if sets_address or found[:1] in (["remove"], ["rm"], ["rename"], ["show"], ["prune"]) else None
    moves_a_branch = verb in ("fetch", "pull") and any(":" in word for word in found)
    return None if moves_a_branch else found
