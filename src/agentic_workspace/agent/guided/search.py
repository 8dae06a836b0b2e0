"""Try, judge, and retry: the one loop by which every procedure looks for an edit worth keeping."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from agentic_workspace.agent.guided import attempts
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.drafting import UNCHANGED
from agentic_workspace.agent.guided.work import Unusable, Work
from agentic_workspace.base.texts.words import count

MAX_REPEATS = 3
"""After this many attempts in a row that bring nothing new, more would only cost time."""
_NOTHING_NEW = "it offers no edit that has not been tried"
Judge = Callable[[Attempt], str]
"""Looks at an applied edit, and says why it must go. An empty answer keeps it."""


@dataclass
class Search:
    work: Work
    most_failures: int = 0
    """A bound below `guided_attempts`, for work in which later attempts rarely help."""
    made: int = 0
    failures: int = 0
    last_fault: str = ""
    _repeats: int = 0
    _tried: set[str] = field(default_factory=set)

    def until_kept(self, drafts: Iterable[Iterable[Edit]], judge: Judge) -> bool:
        """Each item of `drafts` is one attempt: edits that are drafted only when they are needed."""
        for edits in drafts:
            if not self._may_go_on():
                break
            self.made += 1
            try:
                self.last_fault = self.first_kept(edits, judge)
            except Unusable as why:
                self.last_fault = str(why)
            self._repeats = self._repeats + 1 if self.last_fault in (UNCHANGED, _NOTHING_NEW) else 0
            if not self.last_fault:
                return True
            self.failures += 1
            self.work.note(f"Attempt {self.made} was dropped: {self.last_fault}.")
        return False

    def first_kept(self, edits: Iterable[Edit], judge: Judge) -> str:
        """Tries edits without counting an attempt. Says why none was kept, or nothing if one was."""
        fault = _NOTHING_NEW
        for edit in edits:
            if edit.digest not in self._tried:
                self._tried.add(edit.digest)
                if not (fault := try_one(self.work, edit, judge)):
                    break
        return fault

    def gave_up(self) -> str:
        return f"Gave up after {count(self.made, 'attempt')}"

    def _may_go_on(self) -> bool:
        check, allowed = self.work.check, self.work.settings.guided_attempts
        if check and check.attempts is not None and self.made + self.work.journal.repairs >= check.attempts:
            return False
        return self.failures < min(allowed, self.most_failures or allowed) and self._repeats < MAX_REPEATS


def try_one(work: Work, edit: Edit, judge: Judge) -> str:
    with attempts.trying(work, edit) as attempt:
        if not (fault := judge(attempt)):
            attempt.keep()
    return fault
