"""Whether a typed git command that can destroy work would lose any this time."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.policy.meanings import Words
from agentic_workspace.features.commands.policy.removals import Removals
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.features.git import guards, refs, status, unsaved
from agentic_workspace.features.git.repository import Repository, fields, text

_SWITCH_OPTIONS = ("-b", "-c", "--create", "-t", "--track", "--no-track", "-d", "--detach", "--guess", "--no-guess")
_BRINGS_CHANGES = re.compile(r"git (?:stash (?:pop|apply)|reset|rm)\b")
"""After one of these, the files are no longer as they are now, when the line is judged."""
_MAY_ADD_COMMITS = re.compile(r"git (?:commit|branch -)")
_MOVES_HEAD = re.compile(r"git (?:commit|checkout|switch|rebase)\b")


class Losses:
    def __init__(self, repo: Repository | None, removals: Removals, folder: Path, earlier: Sequence[Words]) -> None:
        """`folder` is where git runs, and `earlier` is what the line runs before it."""
        self._repo, self._removals, self._folder, self._earlier = repo, removals, folder, earlier

    def is_harmless(self, words: Words) -> bool:
        verb, rest = words[1], [word for word in words[2:] if word not in ("-q", "--quiet")]
        if verb in ("checkout", "switch") and self._only_switches(verb, rest):
            return not (self._repo and guards.would_strand_commits(self._repo))
        if verb in ("branch", "tag") and len(rest) == 1 and UNKNOWN in rest[0]:
            return True  # One word cannot be both the option that deletes and the name.
        if verb == "branch" and _options(rest) in (["-d"], ["--delete"]) and UNKNOWN not in "".join(rest):
            return True  # git itself keeps a branch that is not merged.
        if verb == "restore" and _options(rest) in (["--staged"], ["-S"]):
            return True
        judges: dict[str, Callable[[Repository, list[str]], bool]] = {
            "checkout": self._checkout,
            "switch": self._checkout,
            "restore": self._restore,
            "reset": self._reset,
            "branch": self._branch,
            "clean": self._clean,
            "worktree": self._worktree,
            "rm": lambda repo, rest: self._removal("rm", rest),
            "mv": lambda repo, rest: self._removal("mv", rest),
        }
        return bool(self._repo and verb in judges and judges[verb](self._repo, rest))

    def _only_switches(self, verb: str, rest: list[str]) -> bool:
        """git carries uncommitted changes along to the other branch, or refuses to go."""
        if not set(_options(rest)) <= {*_SWITCH_OPTIONS, "-"} or "--" in rest or UNKNOWN in "".join(rest):
            return False
        named = operands(rest)
        if verb == "switch" or "-b" in rest or not named:
            return True
        is_path = os.path.lexists(self._folder / named[0]) or re.search(r"^:|[*?\[]", named[0])
        return len(named) == 1 and (not is_path or bool(self._commit(named[0])))

    def _checkout(self, repo: Repository, rest: list[str]) -> bool:
        named = operands(rest)
        if has(rest, "BC", "--force-create"):
            return self._branch(repo, named[:1]) and not self._is_unsaved(repo, [], index_stays=False)
        source = self._commit(named[0]) if named and rest[0] != "--" else ""
        if source and not named[1:] and guards.would_strand_commits(repo):
            return False
        is_forced = has(rest, "f", "--force", "--discard-changes") or UNKNOWN in "".join(rest)
        if source and guards.untracked_in_the_way(repo, "checkout", source):
            return False
        return not self._is_unsaved(repo, named[1:] if source else named, index_stays=not (source or is_forced))

    def _restore(self, repo: Repository, rest: list[str]) -> bool:
        spelled = re.search(r"(?:^| )(?:-s ?|--source[= ])(\S+)", " ".join(rest))
        source = self._commit(spelled[1]) if spelled else ""
        if source and guards.untracked_in_the_way(repo, "checkout", source):
            return False
        return not self._is_unsaved(repo, operands(rest), index_stays=not has(rest, "S", "--staged"))

    def _reset(self, repo: Repository, rest: list[str]) -> bool:
        head = refs.head(repo)
        target = self._commit(operands(rest)[0]) if operands(rest) else head.commit
        head_moves = any(_MOVES_HEAD.match(" ".join(each)) for each in self._earlier)
        if not target or (head_moves and operands(rest)) or self._is_unsaved(repo, [], index_stays=False):
            return False
        is_kept = not repo.ask("merge-base", "--is-ancestor", head.commit, target).exit_code
        return is_kept or not guards.commits_only_on(repo, head.commit, [head.branch])

    def _branch(self, repo: Repository, rest: list[str]) -> bool:
        """Whether other branches or tags have all the commits of the one that is deleted or moved."""
        named = operands(rest)
        if not set(_options(rest)) <= {"-d", "-D", "-f", "--delete", "--force"} or UNKNOWN in "".join(rest):
            return False
        is_deleting = has(rest, "dD", "--delete")
        if any(_MAY_ADD_COMMITS.match(" ".join(each)) for each in self._earlier):
            return False
        going = named if is_deleting else named[:1]
        commits = filter(None, (refs.branch_commit(repo, name) for name in going))
        return not any(guards.commits_only_on(repo, commit, going) for commit in commits)

    def _clean(self, repo: Repository, rest: list[str]) -> bool:
        if not all(re.fullmatch(r"-[fdxX]+|--force", each) for each in _options(rest)) or UNKNOWN in "".join(rest):
            return False
        done = repo.ask("-C", str(self._folder), "clean", "--dry-run", *rest)
        found = [re.fullmatch(r'Would remove ([^"].*)', line) for line in text(done.stdout).splitlines()]
        names = [each[1] for each in found if each]
        return not done.exit_code and len(names) == len(found) and self._can_go(self._folder, names)

    def _worktree(self, repo: Repository, rest: list[str]) -> bool:
        named = operands(rest)
        if len(named) != 2 or named[0] != "remove" or UNKNOWN in named[1]:
            return False
        folder = Path(os.path.realpath(self._folder / named[1]))
        if not os.path.isfile(folder / ".git"):
            # git also takes the last part of a worktree's path as its name.
            return os.path.isabs(named[1]) or any(each[:3] == ("git", "worktree", "add") for each in self._earlier)
        if not folder.is_relative_to(repo.outer.root):
            return False
        inner = Repository(repo.outer, repo.settings, repo.call, folder)
        others = fields(inner.read("ls-files", "-z", "--others", "--directory").stdout)
        is_changed = unsaved.any_in(inner, [], index_stays=False) or guards.would_strand_commits(inner)
        return not is_changed and self._can_go(folder, others)

    def _removal(self, verb: str, rest: list[str]) -> bool:
        """git's patterns reach further than the shell's, so each name must be there as it is."""
        named = operands(rest)[:-1] if verb == "mv" else operands(rest)
        if has(rest, "", "--pathspec-from-file") or not all(os.path.lexists(self._folder / name) for name in named):
            return False
        repo, names = self._repo, self._names(named)
        if verb == "rm" and repo and names and set(names) <= set(status.conflicts(repo)):
            return not unsaved.any_in(repo, names, index_stays=True)  # It takes the side that deleted the file.
        return not self._removals.loses([verb, *rest], [self._folder])

    def _is_unsaved(self, repo: Repository, named: Sequence[str], *, index_stays: bool) -> bool:
        if any(_BRINGS_CHANGES.match(" ".join(each)) for each in self._earlier):
            return True
        return unsaved.any_in(repo, self._names(named), index_stays=index_stays)

    def _names(self, named: Sequence[str]) -> list[str]:
        """The workspace's names for the paths. None are given, which means all files, if one cannot be told."""
        paths = [Path(os.path.normpath(self._folder / word)) for word in named]
        is_open = any(re.search(rf"^:|[?\[{UNKNOWN}]", word) for word in named)
        if is_open or not self._repo or not all(path.is_relative_to(self._repo.root) for path in paths):
            return []
        return [path.relative_to(self._repo.root).as_posix() for path in paths]

    def _commit(self, word: str) -> str:
        is_ref = word.isprintable() and word[:1] not in "-^:"
        return refs.find(self._repo, word) if self._repo and is_ref else ""

    def _can_go(self, folder: Path, names: Iterable[str]) -> bool:
        return self._removals.can_go(folder / name for name in names)


def _options(words: Sequence[str]) -> list[str]:
    return [word for word in words if word.startswith("-") and word != "--"]
