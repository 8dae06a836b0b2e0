"""Writes a test for existing code. The code is never changed to suit it: a test that fails is dropped."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import attempts, drafting, fairness, finding, showing, testforms, testing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import Search
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, unverified, verified
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources, file_names
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.syntax import merging, replies
from agentic_workspace.features.syntax.languages import language_of

_IMPORT = re.compile(r"(?:import|from) .*[^({]$|(?:const|let|var) .*require\(")
MOST_FAILURES = 4
SUBJECT_TOKENS = 350
MAX_IMPORTS = 8
MAX_PATTERN_LINES = 40


def add_test(work: Work, task: Task) -> Report:
    chosen, since = _choose(work, task, finding.spots(work, task)), len(work.kept)
    if not chosen:
        return failed("No function was found that the request is about. Name one. Nothing was changed.")
    subject, file = chosen
    proof = Proof(work, testing.first_run(work, task, [file]))

    def drafts() -> Iterator[Edit]:
        yield _draft(work, task, subject, file, proof.feedback)

    def judge(attempt: Attempt) -> str:
        if proof.before:
            return proof.tests_fault(attempt)
        proof.after = testing.first_run(work, task, [file])
        if proof.after and not proof.after.green:
            proof.feedback = testing.first_failure(work, proof.after).text
            return proof.after.words()
        if not proof.after and attempt.errors:  # With no run to judge it, the type checker does.
            return proof.type_fault(attempt)
        return ""

    search = Search(work, MOST_FAILURES)
    if not search.until_kept((drafts() for _ in count()), judge):
        last = f"\n{fenced(proof.feedback)}" if proof.feedback else ""
        return failed(f"{search.gave_up()}: {search.last_fault}. {attempts.changes(work, since)}{last}")
    passed_before = (proof.before and proof.before.results.passed) or 0
    if proof.after and (proof.after.results.passed or 0) > passed_before:
        evidence = f"The new test of {subject.title or subject.file} ran and passed: {proof.after.words()}."
        return verified(attempts.changes(work, since), evidence)
    return unverified(attempts.changes(work, since), "the new test was not seen to run.")


@recorded
def _choose(work: Work, task: Task, spots: Sequence[Spot]) -> tuple[Spot, str] | None:
    """The code to test, and the file for its test: the one that is named, or the one that mentions it most."""
    sources = work.sources()
    code = [*finding.subjects(sources, task.text, spots), *(spot for spot in spots if spot.file in sources.code)]
    asked = [word for word in clues.code_words(task.text) if not any(word in name for name in file_names(task.text))]
    is_named = any(name in sources.code for name in sources.named_in(task.text))
    if (
        asked
        and not is_named
        and not any(clues.has_word(sources.text(name), word) for word in asked for name in sources.code)
    ):
        return None
    if not (subject := next((spot for spot in code if spot.title), next(iter(code), None))):
        return None
    path = PurePosixPath(subject.file)
    tests = [name for name in sources.names if is_test(name) and fairness.count_tests(sources.text(name))]
    tests = [name for name in tests if PurePosixPath(name).suffix == path.suffix or language_of(name) != "python"]

    def closeness(name: str) -> tuple[int, bool, int]:
        mentions = sum(sources.text(name).count(part) for part in subject.title.split(".") if part)
        return min(mentions, 3), path.stem.strip("_") in name, mentions

    named = [name for name in [*sources.named_in(task.text), *file_names(task.text)] if is_test(name)]
    new = f"test_{path.name}" if path.suffix == ".py" else f"{path.stem}.test{path.suffix}"
    return subject, next(iter(named), max(tests, key=closeness, default=str(path.with_name(new))))


@recorded
def _draft(work: Work, task: Task, subject: Spot, file: str, feedback: str) -> Edit:
    sources, request = work.sources(), drafting.request_of(work, task)
    old, name = sources.text(file), subject.title.rpartition(".")[2]
    pattern = _pattern(sources, file, name)
    if not work.may_show(subject) or (pattern and not work.may_show(pattern)):
        raise Unusable("the code may not be read")
    code = showing.excerpt(sources, subject, SUBJECT_TOKENS)

    def merge(reply: str) -> str:
        new = merging.merge(file, old, reply, request=request, after=pattern.last if pattern else 0)
        if fairness.count_tests(new) <= fairness.count_tests(old):
            raise Unusable("it adds no test")
        if not clues.has_word(reply, name) and not name.startswith("__") and subject.title:
            raise Unusable(f"it does not call {name}")
        if fault := fairness.of_users_tests(old, new, ""):
            raise Unusable(fault)
        return new

    if pattern:
        imports = [line for line in sources.lines(file) if _IMPORT.match(line)][:MAX_IMPORTS]
        sample = "\n".join([*imports, "", showing.text_of(sources, pattern)])
        guide = f"{file} has tests like this:\n{replies.fenced(file, sample)}"
        # A model that has failed with the pattern's set-up fails with it again.
        how = "that only calls it with plain values and checks one result" if feedback else "in the same style"
        order = f"Write one new, short test of {name} {how}, with a new name."
    else:
        guide, order = "", f"Write {file}, which tests {subject.label()}. {testforms.form(file, code)}"
    avoid = (
        feedback and f"An earlier draft failed like this. The code is right, so correct the test:\n{fenced(feedback)}"
    )
    prompt = joined(
        code,
        guide,
        f"Request: {request}",
        avoid,
        f"{order} Give only that, with any import it needs, in one code block.",
    )
    return drafting.edit(sources, {file: drafting.new_text(work, prompt, file, old or None, merge, shown="")})


def _pattern(sources: Sources, file: str, name: str) -> Spot | None:
    """A short existing test, if possible one that calls `name`."""
    lines, tests = sources.lines(file), []
    for first, line in enumerate(lines, 1):
        if fairness.count_tests(line):
            margin = len(line) - len(line.lstrip())
            after = (
                at for at in range(first, len(lines)) if lines[at].strip() and not lines[at][: margin + 1].isspace()
            )
            last = next(after, len(lines))
            last += last < len(lines) and lines[last].lstrip().startswith("}")
            is_decorated = first > 1 and lines[first - 2].strip() and language_of(file) == "python"
            if last - first < MAX_PATTERN_LINES and not (is_decorated and not lines[first - 2].startswith("class ")):
                tests.append(Spot(file, first, last - (not lines[last - 1].strip())))
    calling = [test for test in tests if name and clues.has_word(showing.text_of(sources, test), name)]
    if not tests:
        return Spot(file, 1, min(len(lines), MAX_PATTERN_LINES)) if sources.text(file) else None
    asserting = [test for test in calling or tests if test.last - test.first > 1] or calling or tests
    return min(asserting, key=lambda test: test.last - test.first)
