"""What a command line needs to know of the repository before it runs. Only reads that start no program are used."""

import hashlib
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy.meanings import Words
from agentic_workspace.features.commands.policy.removals import Removals
from agentic_workspace.features.git import commits, hooks, index, paths, refs, remotes, status, syncing, unsaved
from agentic_workspace.features.git.losses import Losses
from agentic_workspace.features.git.repository import Repository, containing
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import folders, protected, sandbox

MAX_SECRETS = 200
_ON_WORKING_FILES = ("checkout", "switch", "restore", "reset", "clean", "rm", "mv")
_TAKES_ALL = re.compile(r"add(?: \S+)* (?:-[Au]|--all|--update|\.)(?: |$)|commit(?: -\S+)* (?:-\w*a|--all\b)")


class Facts:
    def __init__(self, workspace: Workspace, settings: Settings, call: Call) -> None:
        self.workspace, self.settings, self.call = workspace, settings, call

    @cached_property
    def _repo(self) -> Repository | None:
        with suppress(Refusal):
            return Repository(self.workspace, self.settings, self.call)
        return None

    def is_safe_to_read(self) -> bool:
        return bool(self._repo and not hooks.runs_on_a_read(self._repo))

    def tracks_secrets(self) -> bool:
        names = protected.secrets(self.workspace.root, self.settings.secret_patterns)
        if not names or not (repo := self._repo):
            return False
        specs = [paths.literal(path.relative_to(repo.top).as_posix()) for path in names[:MAX_SECRETS]]
        return bool(names[MAX_SECRETS:] or repo.line("ls-files", "--", *specs))

    def is_recoverable(self, name: str) -> bool:
        with suppress(Refusal):
            return bool(self._repo and unsaved.is_recoverable(self._repo, name))
        return False

    def loses_nothing(self, words: Words, folder: Path, earlier: Sequence[Words], removals: Removals) -> bool:
        if not folder.is_relative_to(self.workspace.root):
            return words[1] in _ON_WORKING_FILES and removals.is_temporary(folder)
        with suppress(Refusal):
            repo = containing(self.workspace, self.settings, self.call, folder)
            return Losses(repo, removals, folder, earlier).is_harmless(words)
        return False

    def committed_secrets(self, line: Sequence[Words]) -> list[str]:
        """The secret files whose changes the line would commit, though it does not name them."""
        git = [words[1:] for words in line if words[0] == "git" and words[1:]]
        if not any(words[0] == "commit" for words in git) or not (repo := self._repo) or status.unfinished(repo):
            return []
        takes_all = any(_TAKES_ALL.match(" ".join(words)) for words in git)
        entries = status.read(repo, untracked="no").entries
        taken = (each for each in entries if each.staged in "AMT" or (takes_all and each.unstaged == "M"))
        return [entry.name for entry in taken if self.workspace.is_secret(entry.name)]

    def preview(self, verbs: Collection[str]) -> str:
        """The state that the line would act on. An approval is bound to it."""
        if not (repo := self._repo):
            return "There is no repository yet."
        head = refs.head(repo)
        parts = [f"\n{hooks.unconfined(repo)}On {head} at {head.commit[:10] or 'the start'}."]
        if {"add", "commit", "stash"} & set(verbs):
            choice = index.choose(repo, [])
            contents, patch = commits.preview(repo, choice.unstaged, [entry.name for entry in choice.entries])
            seal = hashlib.sha256(repr((contents, index.staged(repo))).encode(errors="replace")).hexdigest()[:10]
            parts.append(f"Not committed yet ({seal}): {patch.preview()}")
        if "push" in verbs:
            parts += [f"Remote: {remotes.choose(repo, name, pushing=True)}" for name in remotes.names(repo)]
            sent = ["--branches", "--tags", "--not", "--remotes"]
            number = int(repo.line("rev-list", "--count", *sent, "--") or 0)
            parts.append(f"Commits that no remote has: {number:,}\n{syncing.outgoing(repo, sent, number)}")
        return "\n".join(parts)

    def variables(self, verbs: Collection[str], *, reads_only: bool) -> dict[str, str]:
        """Config, as the environment carries it, that keeps secrets and installed packages out."""
        patterns, config = self.settings.secret_patterns, {"gc.auto": "0", "maintenance.auto": "false"}
        if reads_only:
            marks = [f"{each[1:]} diff" if each.startswith("!") else f"{each} -diff" for each in patterns]
            lines = [line.replace("/ ", "/** ") for line in marks]
            config |= {"core.attributesFile": self._file("attributes", "core.attributesfile", lines)}
            config |= {"core.fsmonitor": "", "diff.ignoreSubmodules": "dirty", "protocol.allow": "never"}
            if not sandbox.obstacle(self.workspace.root, self.settings):
                # Git LFS stores a copy of each file that git compares, and cannot write the repository here.
                config["lfs.storage"] = os.path.realpath(sandbox.reading_scratch(self.workspace.root) / "lfs")
            if self._repo and self._repo.prefix:
                config["diff.relative"] = "true"
        elif {"add", "stash"} & set(verbs):
            scanned = folders.scan(self.workspace.root).items()
            virtualenvs = [f"/{prefix}" for prefix, folder in scanned if prefix and "pyvenv.cfg" in folder.names]
            lines = [*(f"{name}/" for name in (*index.INSTALLED, "venv")), *virtualenvs, *patterns]
            config |= {"core.excludesFile": self._file("ignore", "core.excludesfile", lines)}
        found = {"GIT_CONFIG_COUNT": str(len(config))}
        for number, (key, value) in enumerate(config.items()):
            found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return found

    def _file(self, name: str, key: str, lines: list[str]) -> str:
        """The user's own file of that kind, with `lines` after it. Only the global config can name theirs."""
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", name)
        named = self._repo.line("config", "--global", "--includes", "--path", key) if self._repo else ""
        theirs = Path(named or usual)
        data = b"\n".join([theirs.read_bytes() if theirs.is_file() else b"", *map(os.fsencode, lines), b""])
        (folder := sandbox.cache_of(self.workspace.root)).mkdir(mode=0o700, parents=True, exist_ok=True)
        Disk().replace(folder / f"git-{name}", data, durable=False)
        return os.path.realpath(folder / f"git-{name}")
