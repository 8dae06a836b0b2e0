"""The attempts at one failure. Each starts from a clean context, and sees nothing of those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import drafting, fairness, showing, swaps, variants
from agentic_workspace.agent.guided.attempts import Edit
from agentic_workspace.agent.guided.showing import MAX_SHOWN_LINES, WHOLE_FILE_LINES, joined
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax import merging, replies
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.files.rules import matcher

ORDER = (0, 0, 1, 0, 1, 2)
"""Which suspect each attempt gets. After these, it is the next one each time."""
DOUBTFUL_ORDER = (0, 1)
"""The same where nothing reliable shows the fault, so that the first suspect is less sure."""
WHOLE_EVERY = 4
"""Not every fault is in one line, so the first attempt and one in this many rewrite their suspect."""
WHOLE_FUNCTION_LINES = 40
"""Not counting its docstring. Of a longer one only a window is shown, if it is known where to look."""
WINDOW_LINES = 24
MAX_HOT_LINES = 4
CALLEE_TOKENS = 250
SWAP_SECONDS = 25
"""The test time that swaps may take in all. It is about what one reply of a small model takes."""
MAX_SWAPS = 24
SWAPPED_LINES = 6


@dataclass(frozen=True)
class Case:
    """One failure, and the code that may be to blame."""

    failure: str
    suspects: list[Spot]
    seconds: float
    """How long it takes to judge an edit."""
    scripts: list[str] = field(default_factory=list)
    """The files that the check itself runs. Their assertions must not change."""
    specification: list[str] = field(default_factory=list)
    """The likeliest function down to the end of its docstring, if it has one."""


def framed(work: Work, sources: Sources, ranked: Sequence[Spot], whole_lines: int = WHOLE_FILE_LINES) -> list[Spot]:
    """What to show for each suspect that may be changed: a small file whole, and of a huge function only a window."""
    spots = []
    for spot in (spot for spot in ranked if may_change(work, sources, spot.file)):
        lines = sources.lines(spot.file)
        body = lines[spot.first - 1 : spot.last]
        is_long = len(body) - len(showing.specification(spot.file, body)) > WHOLE_FUNCTION_LINES
        if showing.fits(work, lines, whole_lines):
            spots.append(Spot(spot.file, 1, len(lines), ran=spot.ran))
        elif showing.fits(work, body, MAX_SHOWN_LINES) and not (is_long and spot.hot):
            spots.append(spot)
        else:
            spots.append(showing.window(spot, WINDOW_LINES))
    return list(dict.fromkeys(spots))


def may_change(work: Work, sources: Sources, file: str) -> bool:
    plan = work.bench.approvals().plan()
    is_outside_the_plan = plan and plan.only and not matcher(tuple(plan.only))(file)
    return bool(sources.text(file)) and not (is_outside_the_plan or sources.workspace.protection(file))


def drafts(work: Work, task: Task, case: Case, *, may_vary: bool = True) -> Iterator[Iterator[Edit]]:
    """For `Search.until_kept`."""
    first = ORDER if may_vary else DOUBTFUL_ORDER
    order = [at for at in first if at < len(case.suspects)] + list(range(max(first) + 1, len(case.suspects)))
    untried = [iter(spot.ran) for spot in case.suspects]
    rewrites = [0] * len(case.suspects)
    may_vary = may_vary and variants.are_affordable(work, case.seconds)
    for number, at in enumerate(cycle(order)):
        lines = list(islice(untried[at], variants.LINES_AN_ATTEMPT if may_vary and number % WHOLE_EVERY else 0))
        yield _attempt(work, task, case, case.suspects[at], lines, rewrites[at])
        rewrites[at] += not lines


@recorded
def cheap_edits(work: Work, case: Case) -> list[Edit]:
    """Swaps on the lines that the failure is known to have run, as many as can be judged in `SWAP_SECONDS`."""
    if work.asks_singly() or not variants.are_affordable(work, case.seconds):
        return []
    sources, edits = work.sources(), []
    for spot in case.suspects[:1]:
        for number in spot.ran[:SWAPPED_LINES]:
            line = sources.lines(spot.file)[number - 1].strip()
            edits += _with_line(sources, case, spot, number, list(swaps.versions(line)))
    return edits[: min(MAX_SWAPS, int(SWAP_SECONDS / max(case.seconds, 0.1)))]


def _attempt(work: Work, task: Task, case: Case, spot: Spot, lines: Sequence[int], turn: int) -> Iterator[Edit]:
    work.note(f"Trying {spot.label()}")
    if not work.may_show(spot):
        raise Unusable(f"{spot.file} may not be read")
    at_once = _lines_at_once(work)
    for start in range(0, len(lines), at_once):
        yield from _varied(work, case, spot, lines[start : start + at_once])
    if not lines:
        yield _rewritten(work, task, case, spot, turn)


@recorded
def _lines_at_once(work: Work) -> int:
    """Each line takes a round, and a slot of the server."""
    return max(1, min(work.asker.model.slots, work.rounds))


@recorded
def _varied(work: Work, case: Case, spot: Spot, numbers: Sequence[int]) -> list[Edit]:
    sources = work.sources()
    lines = {number: "".join(sources.lines(spot.file)[number - 1 : number]).strip() for number in numbers}
    lines = {number: line for number, line in lines.items() if line}
    offered = zip(lines, variants.versions(work, spot.file, list(lines.values())), strict=True) if lines else ()
    return [edit for number, versions in offered for edit in _with_line(sources, case, spot, number, versions)]


def _with_line(sources: Sources, case: Case, spot: Spot, number: int, versions: Sequence[str]) -> list[Edit]:
    old = sources.text(spot.file)
    lines, edits = old.split("\n"), []
    for version in versions:
        new = "\n".join([*lines[: number - 1], indent_of(lines[number - 1]) + version, *lines[number:]])
        if not new_error(spot.file, old, new) and not _unfair(case, spot, old, new):
            edits.append(drafting.edit(sources, {spot.file: new}, spot.label()))
    return edits


@recorded
def _rewritten(work: Work, task: Task, case: Case, spot: Spot, turn: int) -> Edit:
    sources = work.sources()
    old, target = sources.text(spot.file), (spot.first, spot.last)

    def merge(code: str) -> str:
        new = merging.merge(
            spot.file, old, code, target=target, is_part=spot.is_part, request=case.failure, fixing=True
        )
        if fault := _unfair(case, spot, old, new):
            raise Unusable(fault)
        if not case.failure and showing.text_of(sources, spot) in new:
            raise Unusable(drafting.UNCHANGED)  # With nothing to test it by, an edit elsewhere would pass for a fix.
        return new

    prompt = _prompt(work, task, sources, case, spot, turn)
    new = drafting.new_text(work, prompt, spot.file, old, merge, shown=showing.text_of(sources, spot))
    return drafting.edit(sources, {spot.file: new}, spot.label())


def _unfair(case: Case, spot: Spot, old: str, new: str) -> str:
    is_check = spot.file in case.scripts
    return fairness.of_source(old, new, is_check=is_check) or fairness.special_case(old, new, case.failure)


def _prompt(work: Work, task: Task, sources: Sources, case: Case, spot: Spot, turn: int) -> str:
    """`turn` counts the earlier attempts at this spot. A model that is asked the same way fails the same way."""
    if turn % 3 == 2 and case.specification and spot == case.suspects[0] and not spot.is_part:
        # The wrong body is left out, so that it cannot be copied.
        head = replies.fenced(spot.file, "\n".join(case.specification))
        test = f"It must pass this test, which the old code failed:\n{fenced(case.failure)}"
        return joined("Write this function.", head, test, "Give the whole function in one code block.")
    what = "lines" if spot.is_part else "function" if spot.title or language_of(spot.file) else "code"
    lines = sources.lines(spot.file)
    hot = "\n".join(lines[number - 1].strip() for number in spot.hot[:MAX_HOT_LINES] if number <= len(lines))
    # The clue is not always right, so every third attempt goes without it.
    clue = f"The fault is probably in or near:\n{fenced(hot)}" if hot and turn % 3 != 2 else ""
    ways = (
        "Say in one sentence what is wrong.",
        "Work out briefly what the code does for the failing case, and which line differs from what is expected.",
    )
    return joined(
        drafting.request_of(work, task),
        showing.code_of(sources, spot),
        _related(work, sources, spot) if turn else "",
        f"A test fails:\n{fenced(case.failure)}" if case.failure else "",
        clue,
        f"{ways[turn % 2]} Then give the corrected {what} in one code block.",
    )


def _related(work: Work, sources: Sources, spot: Spot) -> str:
    """For a retry: the class around the spot, and the first function of its file that it calls."""
    called = clues.called(showing.text_of(sources, spot))
    outside = (each for each in sources.definitions(spot.file) if not spot.first <= each.line <= spot.last)
    callees = [spot_of(spot.file, each) for each in outside if each.kind == "function" and each.name in called]
    shown = [showing.excerpt(sources, callee, CALLEE_TOKENS) for callee in callees[:1] if work.may_show(callee)]
    return joined(showing.class_around(sources, spot), *(f"It calls {text}" for text in shown))
