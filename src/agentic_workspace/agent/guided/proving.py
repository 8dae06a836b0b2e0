"""Judges a change by evidence about the request, and says exactly what that evidence shows.

A change is verified only if an example that failed before it passes after it, and no test newly fails. Tests that were
green before show only that nothing broke.
"""

from dataclasses import dataclass, field

from agentic_workspace.agent.guided import attempts, reproducing, testing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.reproducing import Example, Result
from agentic_workspace.agent.guided.search import try_one
from agentic_workspace.agent.guided.tasks import Report, unverified, verified
from agentic_workspace.agent.guided.testing import TestRun
from agentic_workspace.agent.guided.work import Denied, Work
from agentic_workspace.base.texts.words import clip


@dataclass
class Proof:
    work: Work
    before: TestRun | None
    example: Example | None = None
    after: TestRun | None = None
    failing: list[Result] = field(default_factory=list)
    """The example's checks that the last edit still failed."""
    errors: list[str] = field(default_factory=list)
    """What a language server found in the last edit, where there are no tests to judge it."""
    feedback: str = ""
    """What the next attempt should know of the last one."""

    def example_fault(self) -> str:
        if not self.example:
            return ""
        results = reproducing.run(self.work, self.example.file, self.example.code)
        self.failing = self.example.still_failing(results)
        self.feedback = self.failing[0].words() if self.failing else ""
        return f"the example still fails ({clip(self.failing[0].message, 120)})" if self.failing else ""

    def type_fault(self, attempt: Attempt) -> str:
        """For an attempt in which the type checker found errors."""
        self.feedback = "\n".join(attempt.errors)
        return f"it has an error in {attempt.errors[0]}"

    def may_be_the_examples_fault(self) -> bool:
        """Unless the values are the user's, a wrong result does not show which of the two is wrong."""
        if self.example and self.example.is_users_call:
            return False
        endings = {each.ending for each in self.failing}
        return "crashed" not in endings and not (self.example and self.example.is_users and "mismatch" in endings)

    def without_example(self, edit: Edit, since: int) -> Report | None:
        """Keeps an edit that only a doubtful example spoke against, if it breaks no test."""
        self.example, self.failing = None, []
        if try_one(self.work, edit, self.tests_fault):
            return None
        return self.report(attempts.changes(self.work, since), "the model's own example disagreed with its code")

    def tests_fault(self, attempt: Attempt) -> str:
        self.after, self.errors = None, attempt.errors
        if not self.before:
            return ""
        try:
            self.after = testing.again(self.work, self.before, testing.time_limit(self.work, self.before))
        except Denied:
            return ""
        if not self.after or not self.after.spoils(self.before):
            return ""
        self.feedback = testing.first_failure(self.work, self.after).text
        return f"with it, {self.after.words()}"

    def report(self, changes: str, lack: str, parsed: str = "") -> Report:
        """`lack` says why there is no example. `parsed` is what the parser confirmed of a mechanical change."""
        tests = self._tests()
        if self.before and self.after and self.after.green and not self.before.green and self.work.check:
            return verified(changes, f"{self.after.words()}, and failed before the change.")
        if parsed or (self.example and not self.failing):
            evidence = parsed or (self.example.proof() if self.example else "")
            return verified(changes, f"{evidence} {tests[0].upper()}{tests[1:]}.")
        has_passes = self.after and (self.after.green or self.after.results.passed)
        proves = ", which shows only that nothing broke" if has_passes else ""
        errors = "" if has_passes else "".join(f"\nNew error in {error}" for error in self.errors)
        return unverified(changes, f"{lack}, and {tests}{proves}.{errors}")

    def _tests(self) -> str:
        if not self.after:
            return "no test ran"
        return self.after.words() if self.after.green else f"{self.after.words()} as it did before"
