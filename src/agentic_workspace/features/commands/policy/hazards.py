"""Commands that destroy work or publish it. Each rule carries commands that it must and must not match."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentic_workspace.features.commands.words import UNKNOWN

_MAY_BE_AN_OPTION = re.compile(rf'(?s)(?:"?[-$`{{].*)?{UNKNOWN}')
Test = Callable[[Sequence[str]], bool]
_GH_READS = frozenset(
    {"list", "ls", "view", "status", "diff", "checks", "download", "watch", "clone", "checkout", "get"}
)


class Rule(NamedTuple):
    start: str
    """A pattern for the program and, for git, its subcommand."""
    applies: Test
    """Given the remaining words."""
    destroys: str
    """Empty for a rule on publishing."""
    matches: tuple[str, ...]
    spares: tuple[str, ...]

    def fits(self, words: Sequence[str]) -> bool:
        size = 2 if words[0] == "git" else 1
        if not re.fullmatch(self.start, " ".join(words[:size])):
            return False
        # A word that only bash can know may be the option that destroys.
        is_open = size == 2 and bool(self.destroys) and any(map(_MAY_BE_AN_OPTION.fullmatch, words))
        return is_open or self.applies(words[size:])


def has(words: Sequence[str], letters: str, *names: str) -> bool:
    """Whether an option is there: alone, in a cluster (`-fd`), or shortened as git allows (`--har`)."""
    for word in words:
        name = word.partition("=")[0]
        if name.startswith("--") and name[2:] and any(full.startswith(name) for full in names):
            return True
        if re.match(r"-\w", word) and not set(word[1:]).isdisjoint(letters):
            return True
    return False


def operands(words: Sequence[str]) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def _option(letters: str, *names: str) -> Test:
    return lambda words: has(words, letters, *names)


def _verb(*verbs: str) -> Test:
    return lambda words: not set(verbs).isdisjoint(operands(words)[:1])


def _for_real(words: Sequence[str]) -> bool:
    """An option that spares counts only in the first places, where it cannot be another option's value."""
    for word in words:
        if re.fullmatch(r"--dry-run|--cached|-[dfxXrq]*n[dfxXrq]*", word):
            return any(other.startswith("--no-") for other in words)
        if not re.fullmatch(r"-[dfxXrq]+|--force", word):
            break
    return True


def _leaves_head(words: Sequence[str]) -> bool:
    rest = [word for word in words if word not in ("-q", "--quiet")]
    return not (rest[1:] and rest[0] in ("-b", "-c", "--create") and rest[2:] in ([], ["HEAD"]))


def _forces(words: Sequence[str]) -> bool:
    forcing = has(words, "fd", "--force-with-lease", "--delete", "--mirror", "--prune")
    return forcing or any(word.startswith(("+", ":")) and word != ":" for word in words)


def _gh_verbs(words: Sequence[str]) -> list[str]:
    return operands([word for at, word in enumerate(words) if not at or words[at - 1] not in ("-R", "--repo")])[:2]


def _gh_writes(words: Sequence[str]) -> bool:
    """Whatever is not known to only read, since gh has aliases and extensions."""
    group, verb = [*_gh_verbs(words), "", ""][:2]
    if group == "api":
        line = " ".join(words)
        methods = {method.upper() for method in re.findall(r"(?:^| )(?:-\w*X|--method)[ =]?(\w+)", line)}
        return methods != {"GET"} if methods else has(words, "fF", "--field", "--raw-field", "--input")
    known = ("issue", "pr", "repo", "release", "run", "workflow", "gist", "label", "auth", "config", "cache")
    return group not in ("", "status", "search", "help", "version") and not (group in known and verb in _GH_READS)


def _gh_destroys(words: Sequence[str]) -> bool:
    verbs = _gh_verbs(words)
    if verbs in (["pr", "merge"], ["pr", "close"]):
        return has(words, "d", "--delete-branch")
    removes = re.search(r"(?i)(-X|--method)[ =]?delete\b", " ".join(words))
    return bool(removes) or verbs[:1] == ["co"] or verbs[1:] in (["delete"], ["checkout"], ["co"])


def _publishes_package(words: Sequence[str]) -> bool:
    """Any word may be the verb, since options take values. Only the very first is surely one."""
    harmless = not {"run", "test", "install", "add"}.isdisjoint(words[:1])
    return not harmless and not {"publish", "unpublish", "upload"}.isdisjoint(words)


RULES = (
    Rule(
        "git reset",
        _option("", "--hard", "--merge"),
        "discard uncommitted changes",
        ("git reset --hard", "git -C . -c a.b=c reset --har HEAD~1", "uv run --with x git reset --hard"),
        ("git reset", "git reset --soft HEAD~1", "git log --grep 'reset --hard'"),
    ),
    Rule(
        "git (clean|rm|mv)",
        _for_real,
        "delete or move files",
        ("git clean -fdx", "git clean -f -e -n", "git clean -n --no-dry-run -f", "git rm a", "git mv a b"),
        ("git clean -n", "git clean -fdn", "git clean --dry-run", "git rm -r --cached a", "cargo clean"),
    ),
    Rule(
        "git (restore|checkout-index|filter-branch|filter-repo)",
        lambda words: True,
        "overwrite files from git's history",
        ("git restore .", "npx -c 'cd src && git restore a'", "git -c alias.r=restore r .", "git restore --staged a"),
        ("git status", "git commit -m restore"),
    ),
    Rule(
        "git read-tree",
        _option("u"),
        "overwrite files from git's history",
        ("git read-tree --reset -u HEAD",),
        ("git read-tree HEAD",),
    ),
    Rule(
        "git (checkout|switch)",
        _leaves_head,
        "check out other files over yours",
        ("git checkout main", "git checkout -- a", "git checkout -b x main", "git checkout -B x", "git switch main"),
        ("git checkout -b x", "git checkout -q -b x HEAD", "git switch -c x"),
    ),
    Rule(
        "git (stash|reflog|worktree)",
        _verb("drop", "clear", "expire", "delete", "remove"),
        "drop work that git is keeping",
        ("git stash drop", "git stash clear", "git worktree remove x", "git reflog expire --all"),
        ("git stash", "git stash list", "git stash push -m drop"),
    ),
    Rule(
        "git gc",
        _option("", "--prune"),
        "drop work that git is keeping",
        ("git gc --prune=now",),
        ("git gc",),
    ),
    Rule("git prune", _for_real, "drop work that git is keeping", ("git prune",), ("git remote prune origin",)),
    Rule(
        "git (branch|update-ref)",
        _option("dDfMC", "--delete", "--force", "--stdin"),
        "delete or overwrite a branch",
        ("git branch -D x", "git branch --del x", "git branch -rd o/x", "git update-ref -d refs/heads/x"),
        ("git branch", "git branch -avv", "git branch feature-d", "git branch --format=x"),
    ),
    Rule(
        "git tag",
        _option("df", "--delete", "--force"),
        "delete or move a tag",
        ("git tag -d v1", "git tag -f v1"),
        ("git tag", "git tag -a v1 -m done"),
    ),
    Rule(
        "git (push|send-pack)",
        _forces,
        "overwrite or delete a remote branch",
        ("git push -f", "git push -uf o x", "git push --force-with-lease=x", "git push o +x", "git push o :x"),
        ("git push", "git push -u origin fix", "git push --follow-tags", "git push o a:b"),
    ),
    Rule(
        "gh",
        _gh_destroys,
        "delete something on GitHub, or check out other files over yours",
        ("gh repo delete x", "gh pr checkout 1", "gh pr merge 1 -d", "gh api -X DELETE x"),
        ("gh pr view 1", "gh pr create -d", "gh issue create --title delete"),
    ),
    Rule(
        "git (push|send-pack|http-push|send-email)",
        lambda words: True,
        "",
        ("git push", "git --no-pager push", "git -c 'alias.p=!git push' p", "npm exec -- git push", "env A=1 git push"),
        ("git pull", "git stash push", "git log push"),
    ),
    Rule("git (subtree|lfs)", lambda words: "push" in words, "", ("git subtree push -P a o b",), ("git lfs pull",)),
    Rule(
        "gh",
        _gh_writes,
        "",
        (
            "gh issue create",
            "gh -R a/b pr comment 1",
            "gh pr new",
            "gh api x -f a=b",
            "gh api -XPOST x",
            "gh mine list",
        ),
        ("gh pr list", "gh issue -R a/b view 1", "gh api repos/a/b", "gh api -X GET x -f q=1", "gh --version"),
    ),
    Rule(
        "npm|pnpm|yarn|cargo|uv|deno|poetry|twine|hatch|flit|pdm|bun|lerna|changeset|jsr|vsce",
        _publishes_package,
        "",
        (
            *("npm publish", "npm pub", "npm --tag run publish", "npm -w a -w b --access public publish"),
            *("yarn npm publish", "python3 -m twine upload x", "npx lerna publish"),
        ),
        ("npm install", "npm run publish", "cargo test upload"),
    ),
)
