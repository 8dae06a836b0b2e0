"""How many tests passed and which failed, as pytest, unittest, Node, Jest, Vitest, Go and Cargo print it."""

import re
from dataclasses import dataclass, field

MAX_NAMES = 500
_FAILED_NAME = re.compile(
    r"(?m)^(?:(?:FAILED|ERROR) ([^\s(].*?)(?: - .*)?|(?:FAIL|ERROR): (\S+ \(.*)|\s*not ok \d+ (?:- )?(.+)"
    r"|\s*[●✖] (?!failing tests:)(.+?)(?: \([\d.]+ms\))?|\s*FAIL +(\S+ > .+)|\s*--- FAIL: (\S+).*"
    r"|test (\S+) \.\.\. FAILED)$"
)
_SUMMARY = re.compile(r"(?m)^(?:\s*Tests:? .*|test result: .*|[= ]*\d+ \w+.* in [\d.]+s.*)$")
_NODE = re.compile(r"(?m)^[#ℹ] (pass|fail) (\d+)$")
_UNITTEST = re.compile(r"(?m)^Ran (\d+) tests? in \S+\s+(?:OK|FAILED)(.*)")


@dataclass(frozen=True)
class Tally:
    """`passed` is None where the output does not count."""

    passed: int | None = None
    failed: int = 0
    names: list[str] = field(default_factory=list)
    """Of the tests that failed."""

    def broke(self, before: "Tally") -> bool:
        """Whether a test that passed `before` no longer does."""
        if self.passed is None or before.passed is None:
            return bool(before.passed or not set(self.names) <= set(before.names))
        return self.passed < before.passed or bool(before.passed and set(self.names) - set(before.names))

    def beats(self, before: "Tally") -> bool:
        if self.passed is None or before.passed is None:
            gained = bool(self.passed) or (bool(self.names) and set(self.names) < set(before.names))
        else:
            gained = self.passed > before.passed
        return gained and not self.broke(before)

    def words(self) -> str:
        return "" if self.passed is None else f"{self.failed:,} failed, {self.passed:,} passed"


def read(output: str) -> Tally:
    found = (match[match.lastindex or 0] for match in _FAILED_NAME.finditer(output))
    names = list(dict.fromkeys(found))[:MAX_NAMES]
    if counts := dict(_NODE.findall(output)):
        return Tally(int(counts.get("pass", 0)), int(counts.get("fail", 0)), names)
    if summaries := " ".join(_SUMMARY.findall(output)):
        passed, failed = (_sum(rf"(\d+) (?:{word})\b", summaries) for word in ("passed", "failed|errors?"))
        return Tally(passed, failed, names)
    if ran := _UNITTEST.search(output):
        failed = _sum(r"(?<!expected )(?:failures|errors)=(\d+)", ran[2])
        return Tally(max(0, int(ran[1]) - failed - _sum(r"skipped=(\d+)", ran[2])), failed, names)
    return Tally(None, len(names), names)


def _sum(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))
