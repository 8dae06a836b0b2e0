"""Runs Python tests, and prints how suspicious each line is: the more failing tests and the fewer passing ones run it.

This text is sent to the project's own interpreter, so it uses only the standard library, as of Python 3.8.
Its arguments are the test files to keep, then `--`, then the test command less the interpreter.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import threading
import unittest
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import Any

MARK = "suspicious lines: "
MAX_EVENTS_A_TEST = 100_000
MAX_LINES = 3000


class Spectrum:
    def __init__(self, kept: list[str]) -> None:
        self.root = os.path.join(os.path.realpath("."), "")
        self.kept = kept
        self.failing: Counter[tuple[str, int]] = Counter()
        self.passing: Counter[tuple[str, int]] = Counter()
        self.failures = 0
        self._names: dict[str, str] = {}
        self._lines: set[tuple[str, int]] = set()
        self._events = 0
        self._failed = False

    def begin(self) -> None:
        self._lines, self._events, self._failed = set(), 0, False
        threading.settrace(self._trace)
        sys.settrace(self._trace)

    def end(self, failed: bool) -> None:
        sys.settrace(None)
        self.failures += failed
        (self.failing if failed else self.passing).update(list(self._lines))

    def scores(self) -> list[tuple[str, int, float]]:
        """By Ochiai's formula."""
        found = [
            (name, line, round(times / (self.failures * (times + self.passing[name, line])) ** 0.5, 3))
            for (name, line), times in self.failing.items()
        ]
        return sorted(found, key=lambda each: -each[2])[:MAX_LINES]

    def _trace(self, frame: Any, event: str, value: Any) -> Any:
        self._events += 1
        if self._events > MAX_EVENTS_A_TEST:
            return sys.settrace(None)
        name = self._name(frame.f_code.co_filename)
        if name and event == "line":
            self._lines.add((name, frame.f_lineno))
        return self._trace if name else None

    def _name(self, path: str) -> str:
        if path not in self._names:
            real = os.path.realpath(path)
            is_ours = real.startswith(self.root) and "site-packages" not in real and not path.startswith("<")
            self._names[path] = real[len(self.root) :].replace(os.sep, "/") if is_ours else ""
        return self._names[path]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if item.nodeid.partition("::")[0] in self.kept] or items

    def pytest_runtest_logstart(self) -> None:
        self.begin()

    def pytest_runtest_call(self) -> None:
        self._events = 0  # pytest's own set-up must not use up the test's share.

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failed = self._failed or report.failed

    def pytest_runtest_logfinish(self) -> None:
        self.end(self._failed)


def watch_unittest(spectrum: Spectrum) -> None:
    run = unittest.TestCase.run

    def watched(case: Any, result: Any) -> Any:
        before = len(result.failures) + len(result.errors)
        spectrum.begin()
        try:
            return run(case, result)
        finally:
            spectrum.end(len(result.failures) + len(result.errors) > before)

    setattr(unittest.TestCase, "run", watched)  # noqa: B010


def main() -> None:
    divide = sys.argv.index("--")
    spectrum, sys.argv = Spectrum(sys.argv[1:divide]), sys.argv[divide + 1 :]
    with suppress(SystemExit):
        if sys.argv[0] == "pytest":
            quiet = ["--tb=no", "-p", "no:cacheprovider"]
            import_module("pytest").main([*sys.argv[1:], *quiet], plugins=[spectrum])
        else:
            watch_unittest(spectrum)
            runpy.run_module("unittest", run_name="__main__")
    print(f"\n{MARK}{json.dumps(spectrum.scores())}")


if __name__ == "__main__":
    main()
