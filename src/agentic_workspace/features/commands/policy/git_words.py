"""What a git command does, going by its words: it reads, changes the repository, or needs to leave the sandbox."""

import re
from collections.abc import Sequence
from typing import Literal

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.words import UNKNOWN

Role = Literal["reads", "changes", "leaves", "other"]
"""`leaves` needs the user's credentials, or writes the config. `other` runs as any program does."""

_READS = "status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree merge-base check-ignore grep"
_CHANGES = "add commit merge rebase cherry-pick revert tag stash reset restore checkout switch rm mv apply am notes"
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
    "push": "-u --set-upstream -f --force --force-with-lease -d --delete --tags --follow-tags --all -n --dry-run",
    "fetch": "--all -p --prune -t --tags --unshallow --depth=",
    "pull": "-r --rebase --no-rebase --ff-only --no-ff --no-edit --tags -p --prune --allow-unrelated-histories",
    "branch": "-d -D --delete -m -M --move -f --force -u= --set-upstream-to= --unset-upstream -t --track --no-track",
    "remote": "",
    "config": "--local --unset",
    "checkout": "-b= -t --track",
    "switch": "-c= --create= -t --track",
    "commit": "-m= --message= -a --all -am= --amend --no-edit --allow-empty -s --signoff -S -n --no-verify",
    "tag": "-a -s -m= -am= --message=",
    "merge": f"--no-ff --ff-only --squash --no-edit -m= {_GOING_ON}",
    "rebase": f"--onto= {_GOING_ON}",
    "cherry-pick": f"-x -m= {_GOING_ON}",
    "revert": f"--no-edit -m= {_GOING_ON}",
}
_PLAIN_KEYS = re.compile(
    r"(?i)user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune"
    r"|core\.(autocrlf|eol|filemode|ignorecase|quotepath)|merge\.(ff|conflictstyle)|advice\.\w+|color\.\w+"
)
_HOSTED = re.compile(r"(?:https|ssh)://\w[\w.@:-]*/[\w./~-]+|\w[\w.-]*@\w[\w.-]*:[\w./~-]+")


def split(words: Sequence[str]) -> tuple[str, list[str]] | None:
    """The folder that `-C` names, and the words from the verb on. None if another option comes before the verb."""
    folder, rest = ".", [word for word in words[1:3] if word != "--no-pager"] + list(words[3:])
    if rest[:1] == ["-C"] and rest[2:]:
        folder, rest = rest[1], rest[2:]
    return (folder, rest) if rest and not rest[0].startswith("-") and UNKNOWN not in folder else None


def role(words: Sequence[str]) -> Role:
    if not words or words[0] != "git" or not (found := split(words)):
        return "other"
    verb, *rest = found[1]
    if _only_lists(verb, rest):
        return "reads"
    if verb in _READS.split():
        return "other" if has(rest, "Oa" if verb == "grep" else "a", *_RUNS_OR_WRITES) else "reads"
    if verb in ("push", "pull", "fetch", "branch", "remote", "config"):
        return "leaves"
    starts_programs = verb == "rebase" and has(rest, "x", "--exec")
    return "changes" if verb in _CHANGES.split() and not starts_programs else "other"


def _only_lists(verb: str, rest: list[str]) -> bool:
    if verb in ("branch", "tag"):
        options = [word for word in rest if word.startswith("-") and (verb, word) != ("tag", "-a")]
        is_filtered = any(map(_FILTERS.fullmatch, options))
        known = all(_LISTS.fullmatch(word) or _FILTERS.fullmatch(word) for word in options)
        return known and (is_filtered or len(options) == len(rest))
    if verb == "config":
        return has(rest, "l", "--list", "--get-all", "--get-regexp") or (len(operands(rest)) == len(rest) == 1)
    listing = {"stash": (["list"], ["show"]), "remote": ([], ["-v"], ["get-url"]), "reflog": ([], ["show"])}
    return rest[:1] in listing.get(verb, ())


def refuse_setting_programs(words: Sequence[str]) -> None:
    """For words that start with git and its verb."""
    verb, rest = "".join(words[1:2]), list(words[2:])
    if verb == "config" and not _only_lists(verb, rest) and not has(rest, "", "--help"):
        key = "".join(operands(rest)[:1])
        if not _PLAIN_KEYS.fullmatch(key) or has(rest, "fe", "--global", "--system", "--file", "--edit"):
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
        if not word.startswith("-"):
            found.append(word)
        elif f"{word}=" in known:
            next(pending, None)
        elif word not in known and not (word.startswith("--") and f"{word.partition('=')[0]}=" in known):
            return None
    if verb == "remote":
        sets_address = found[:1] in (["add"], ["set-url"]) and len(found) == 3 and _HOSTED.fullmatch(found[2])
        return found if sets_address or found[:1] in (["remove"], ["rm"], ["rename"]) else None
    moves_a_branch = verb in ("fetch", "pull") and any(":" in word for word in found)
    return None if moves_a_branch else found
