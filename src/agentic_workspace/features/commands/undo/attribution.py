"""Tells a command's changes from saves that the user may have made while it ran.

No operating system tells an ordinary program who wrote a file. So a change counts as the command's only on evidence,
and the rest is recorded apart and never undone without the user's consent.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.undo import mentions
from agentic_workspace.features.commands.undo.mentions import Mentions
from agentic_workspace.features.syntax.languages import extension_of, language_of
from agentic_workspace.files import databases, disposable
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.authors import Author
from agentic_workspace.store.changes import Change, parent_of
from agentic_workspace.store.tree import Tree

INSTANT_SECONDS = 1
"""All that changes during a command this short is its own, unless it runs tests."""
BRIEF_SECONDS = 5
"""During a command this short, a source file that its line names is its own."""
MAX_PROGRAMS = 300
MAX_PROGRAM_BYTES = 200_000
RECENT_EDITS = 30
_PROSE_AND_MARKUP = {"md", "rst", "tex", "adoc", "html", "css", "scss", "vue", "svelte", "ipynb", "toml", "yml", "yaml"}
_MORE_CODE = {"sh", "sql", "rb", "php", "cs", "kt", "swift", "dart", "lua", "r", "scala", "ex", "hs", "pl", "zig"}
_NEVER_TYPED = re.compile(r"(?:\.(?:lock|lockb|log|tmp)|-lock\.(?:json|yaml)|(?:^|/)go\.sum)\Z")
_MANIFESTS = ("package.json", "pyproject.toml", "Pipfile", "Cargo.toml", "go.mod", "Gemfile", "composer.json")
_CHANGES_PACKAGES = re.compile(
    r"\b(?:npm|pnpm|yarn|bun|uv|poetry|pdm|pipenv|cargo|go|bundle|composer) "
    r"(?:add|remove|uninstall|require|get|upgrade|update|mod tidy|(?:install|i)(?: -\S+)* [a-z@])"
)
_REWRITES = re.compile(r"--fix|--write|\b(?:format|fmt)\b(?!.*--check)")
_INTERPRETER = r"(?<![\w.])(?:python[\d.]*|py|node|deno|bun|tsx|ruby|php|perl|bash|sh|run)"
_SCRIPT = re.compile(rf"{_INTERPRETER}\s+(?:-\S+\s+)*([\w./-]+)")


def runs_tests(job: Job) -> bool:
    """Tests and other checks do not write source files, unless they are told to."""
    is_check = job.kind == "check" or any(runners.identify(command) for command in job.commands)
    return is_check and not _REWRITES.search(job.command)


def is_handwritten(name: str) -> bool:
    """Whether it is the kind of file that people type in, rather than data."""
    return bool(language_of(name)) or extension_of(name) in _PROSE_AND_MARKUP | _MORE_CODE


@dataclass
class Attribution:
    store: Store
    job: Job
    author: Author
    seconds: float
    """How long the user had in which to save a file."""
    files: list[str]
    """All of the workspace's."""
    known: set[str]
    """Paths that are the command's on other evidence."""
    suspect: set[str]
    """Paths that are doubtful whatever else is known."""

    def doubtful(self, changes: Mapping[str, Change]) -> set[str]:
        """The paths whose change may be the user's, with whatever can only be undone together with them."""
        gone = {change.before.sha256 for change in changes.values() if not change.after.exists} - {""}
        found = {name for name, change in changes.items() if name in self.suspect or not self._is_own(change, gone)}
        if found and any(change.loses_bytes for change in changes.values()):
            return set(changes)  # Undo must see the whole of it, to spare what may be a last copy.
        units = {_unit(name, changes) for name in found}
        found = {name for name in changes if _unit(name, changes) in units}
        for name in list(found):
            while (name := parent_of(name)) in changes and not changes[name].before.exists:
                found.add(name)
        return found

    def _is_own(self, change: Change, gone: set[str]) -> bool:
        name, after = databases.main_name(change.path), change.after
        is_server = self.job.kind == "start" and self.seconds > BRIEF_SECONDS
        if name in self.known or disposable.is_file(name) or _NEVER_TYPED.search(name):
            return True
        if after.kind != "file" or not after.size or after.same_content(change.before):
            # Undoing this removes nothing that anybody typed. But while a server runs, people do delete their code.
            return not (is_server and is_handwritten(name)) or name in self._line
        if not self._runs_tests and (self.seconds <= INSTANT_SECONDS or (after.sha256 in gone and not is_server)):
            return True
        if name.rpartition("/")[2] in _MANIFESTS and not is_server and _CHANGES_PACKAGES.search(self.job.command):
            return True
        if not is_handwritten(name):
            return name in self._line or name in self._programs
        if name in self._redirects:
            return not is_server
        is_brief = self.seconds <= BRIEF_SECONDS and not self._runs_tests
        return is_brief and name in self._line and name not in Mentions(_SCRIPT.findall(self.job.command))

    @cached_property
    def _runs_tests(self) -> bool:
        return runs_tests(self.job)

    @cached_property
    def _line(self) -> Mentions:
        return Mentions(mentions.words(self.job.command))

    @cached_property
    def _redirects(self) -> Mentions:
        return Mentions(mentions.redirect_targets(self.job.command))

    @cached_property
    def _programs(self) -> Mentions:
        """The strings in the code that it probably ran: what the line names, what the model has edited, and tests."""
        code = [name for name in self.files if language_of(name) or extension_of(name) in _MORE_CODE]
        recent = transactions.recent(self.store, RECENT_EDITS)
        edited = {name for each in recent if each.author.caller == self.author.caller for name in each.paths}
        chosen = [name for name in code if name in edited or name in self._line]
        if self._runs_tests:
            chosen += [name for name in code if re.search(r"(?i)test|spec", name)]
        return Mentions(word for name in islice(dict.fromkeys(chosen), MAX_PROGRAMS) for word in self._words_in(name))

    def _words_in(self, name: str) -> Iterable[str]:
        with suppress(OSError):
            if Tree(self.store.root).status(name):
                with open_plain(self.store.root / name) as file:
                    code = file.read(MAX_PROGRAM_BYTES).decode(errors="replace")
                return mentions.words(code) if extension_of(name) == "sh" else mentions.strings(code)
        return ()


def _unit(name: str, changes: Mapping[str, Change]) -> str:
    """A database with its log, or a path that turned from a folder into a file, or back, with all that is in it."""
    unit = databases.main_name(name)
    while (name := parent_of(name)) in changes:
        if changes[name].before.exists and changes[name].after.exists:
            unit = name
    return unit
