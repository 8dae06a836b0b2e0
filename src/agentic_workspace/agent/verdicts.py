"""How a turn of the tool loop ended, going by what the tools showed and never by what the model says.

The rule is that of guided work: a change is verified only by a check that failed before it and passes after it.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from agentic_workspace.agent.events import Status
from agentic_workspace.agent.turn import Turn
from agentic_workspace.store.evidence import Evidence

_CHANGED_ASSERTION = re.compile(r"(?m)^-(?!--).*\b(?:assert\w*|expect|raises|throws)\b")


class Verdict(NamedTuple):
    status: Status = "done"
    reason: str = ""
    evidence: str = ""


def judge(turn: Turn, ran: Evidence, diff_of_tests: Callable[[], str]) -> Verdict:
    """`diff_of_tests` gives the turn's changes to test files."""
    if turn.flaw:
        return Verdict(reason=f"Not verified. {turn.flaw}")
    if turn.edited_code and any(ran.exits.values()):
        return Verdict("failed", ran.sentence())
    if (turn.edited_code or turn.ran_command) and (ran.failures or (turn.edited_code and not ran.passed)):
        return Verdict(reason=ran.sentence())
    if turn.intent in ("repair", "write") and not turn.edited:
        return Verdict("done" if turn.acted else "failed", "No file was changed.")
    if turn.intent == "operate" and not (turn.acted or turn.calls):
        return Verdict("failed", "No tool was called, so nothing was done.")
    if not turn.edited_code:
        return Verdict()
    if not turn.saw_failure:
        lack = "no check failed before the change, so the checks show only that nothing broke"
        return Verdict(reason=f"Not verified: {lack}. {ran.sentence()}")
    if _CHANGED_ASSERTION.search(diff_of_tests()):
        return Verdict(reason=f"Not verified: an existing assertion was changed or removed. {ran.sentence()}")
    return Verdict(evidence=f"A check failed before the change. {ran.sentence()}")
