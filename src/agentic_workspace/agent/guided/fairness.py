"""Guided work never weakens the tests that judge it. Each function names the fault in a new text, if it has one."""

import re
from collections import Counter

from agentic_workspace.agent import clues

_ASSERTION = re.compile(r"\b(?:assert\w*|expect|raises|throws|t\.(?:Error|Fatal)f?|raise|throw|exit)\b")
_SKIP = re.compile(r"(?i)\b(?:skip(?:if|test|unless)?|xfail|xit|todo|only)\s*[(:]|\.(?:skip|xfail)\b|#\[ignore")
_DOCTEST = re.compile(r"(?m)^\s*>>> .*(?:\n[ \t]*(?!\*/)[^\s\"'>].*)*")
_IMPORT = re.compile(r"\b(?:import|require)\b")
_RUST_TESTS = "#[cfg(test)]"
_TEST = re.compile(r"(?m)^\s*(?:(?:async )?def test_|(?:it|test)\(|func Test|@Test\b)")
_COMPARED = re.compile(r"(?:==|\bin\b|\bcase\b|\.equals\()(.*)")
_RETURNED = re.compile(r"(?:\breturn\b|\?)(.*)")
_BOUNDARIES = {"", "0", "1", "-1", "0.0"}


def of_source(old: str, new: str, *, is_check: bool) -> str:
    """Code may hold tests of its own. `is_check` is for the script that the test command runs."""
    if old.partition(_RUST_TESTS)[2] != new.partition(_RUST_TESTS)[2] and _RUST_TESTS in old:
        return "it changes the tests in the file"
    if Counter(_DOCTEST.findall(old)) - Counter(_DOCTEST.findall(new)):
        return "it changes a doctest"
    return "it changes an assertion of the check" if is_check and _assertions(old) - _assertions(new) else ""


def special_case(old: str, new: str, test: str) -> str:
    """Whether new lines single out an input of the failing `test`, and give one of its values for it.

    Zero, one and the empty string are exempt, since honest code has special cases for them.
    """
    added = "\n".join((Counter(new.split("\n")) - Counter(old.split("\n"))).elements()).lower()
    old, values = old.lower(), set(clues.literals(test.lower()))
    compared = set(clues.literals(" ".join(_COMPARED.findall(added)))) - set(
        clues.literals(" ".join(_COMPARED.findall(old)))
    )
    returned = set(clues.literals(" ".join(_RETURNED.findall(added))))
    is_singled_out = (compared & values) - _BOUNDARIES
    return "it special-cases the test's input" if is_singled_out and returned & values else ""


def of_users_tests(old: str, new: str, request: str) -> str:
    """They may grow, and follow a rename that the request spells out."""
    asked = set(re.findall(r"[A-Za-z_]\w*", request))

    def shapes(text: str) -> Counter[str]:
        lines = (line for line in text.split("\n") if line.strip() and not _IMPORT.search(line))
        return Counter(re.sub(r"\w+", lambda word: "_" if word[0] in asked else word[0], line) for line in lines)

    return "it changes or drops an existing test" if shapes(old) - shapes(new) else _skips(old, new)


def of_rewritten_tests(old: str, new: str) -> str:
    """For tests that this work wrote, or that the user asked to have changed."""
    return "it has fewer assertions" if count_assertions(new) < count_assertions(old) else _skips(old, new)


def count_assertions(text: str) -> int:
    return _assertions(text).total()


def _assertions(text: str) -> Counter[str]:
    lines = (line.strip() for line in text.split("\n") if not _IMPORT.search(line))
    return Counter(line for line in lines if _ASSERTION.search(line) and not line.startswith(("#", "//")))


def _skips(old: str, new: str) -> str:
    return "it skips a test" if len(_SKIP.findall(new)) > len(_SKIP.findall(old)) else ""


def count_tests(text: str) -> int:
    return len(_TEST.findall(text))
