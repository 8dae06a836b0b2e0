"""Whether the user has ruled a command out, and what the gate must know about it."""

import itertools
import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import hazards
from agentic_workspace.features.commands.policy.meanings import Words, meanings, program_name, spelled_out
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn import programs, running
from agentic_workspace.spawn.environment import environment


class Verdict(NamedTuple):
    meanings: list[Words]
    destroys: str
    publishes: bool


def judge(
    words: Sequence[str],
    root: Path,
    cwd: Path,
    settings: Settings,
    spares: Callable[[Words], bool] = lambda words: False,
) -> Verdict:
    """`spares` says whether a command that can destroy work loses nothing this time."""
    found = meanings(words, partial(_git_config, root, cwd, settings))
    for rule in settings.denied_commands:
        if any(is_denied(each, shlex.split(rule)) for each in found):
            message = f"The user has ruled out `{clip(rule)}` (the denied_commands setting), so nothing ran."
            raise Refusal("NOT_ALLOWED", f"{message} Do not try another spelling; ask the user to run it.")
    fitting = [(rule, each) for rule in hazards.RULES for each in found if rule.fits(each)]
    destroys = next((rule.destroys for rule, each in fitting if rule.destroys and not spares(each)), "")
    publishes = any(not rule.destroys for rule, _ in fitting)
    if publishes and any(re.match(r"(?i)remote\..*\.(mirror|push=[+:])", word) for word in words):
        destroys = "overwrite or delete a remote branch"
    return Verdict(found, destroys, publishes)


def hides_its_verb(words: Sequence[str]) -> bool:
    """Whether only bash can know which subcommand it is, of a program that has dangerous ones."""
    name, verb = program_name(words[0]), "".join(hazards.operands(meanings(words, lambda options: {})[0][1:])[:1])
    return UNKNOWN in verb and (name == "git" or any(re.fullmatch(rule.start, name) for rule in hazards.RULES))


def is_denied(words: Words, rule: Sequence[str]) -> bool:
    """The rule's words in order, whatever options come between. Its own options may be anywhere.

    A word that only bash can know may be any of them.
    """
    if not rule or words[0] != (rule := spelled_out(rule))[0]:
        return False
    wanted = hazards.operands(rule[1:])
    for before, word in itertools.pairwise(words):
        if UNKNOWN in word:
            return True
        if wanted and word == wanted[0]:
            del wanted[0]
        elif wanted and not word.startswith(("-", "+")) and not before.startswith("-"):
            return False
    options = (word for word in rule[1:] if word.startswith("-"))
    return not wanted and all(_has_option(words, option) for option in options)


def _has_option(words: Words, option: str) -> bool:
    if option in words:
        return True
    if option.startswith("--"):
        return hazards.has(words, "", option)
    return all(hazards.has(words, letter) for letter in option[1:])


def _git_config(root: Path, cwd: Path, settings: Settings, options: Sequence[str]) -> dict[str, str]:
    if not (git := programs.own_program("git", root)):
        return {}
    # This runs before approval, so it takes only the options that choose which configuration is read.
    kept = [word for word in options if word.startswith(("--git-dir=", "--config-env="))]
    for at, word in enumerate(options[:-1]):
        kept += options[at : at + 2] if word in ("-C", "-c", "--git-dir", "--config-env") else []
    kept = [] if any(UNKNOWN in word for word in kept) else kept
    argv = [git, *kept, "--no-pager", "config", "-z", "--get-regexp", r"^(alias\.|help\.autocorrect$)"]
    done = running.run(argv, cwd=cwd, env=environment(root, settings, project=False), timeout=10, max_bytes=1_000_000)
    if done.timed_out or done.truncated:
        raise Refusal("UNAVAILABLE", "git's aliases could not be read, so nothing ran. Use a common git command.")
    pairs = (entry.partition("\n") for entry in done.stdout.decode(errors="replace").split("\0"))
    return {key.lower(): value for key, _, value in pairs}
