"""The words of guided work. What changes least comes first, so that the server can reuse what it has read."""

from collections.abc import Mapping, Sequence

from agentic_workspace.agent.guided import testforms
from agentic_workspace.agent.guided.blocks import fenced
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import PROSE
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.syntax import docstrings
from agentic_workspace.features.syntax.languages import language_of

SYSTEM = "You are an expert programmer."
HUNG = "The tests never end. A loop is probably endless."
MAX_HOT_LINES = 4
_DEMANDS = (
    "First list in a few short lines what the request asks of {file}: how it is used, and each special case. "
    "Then write the whole of {file} in one code block, with a line of code for each of those, and no other file."
)


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def code_of(spot: Spot, lines: Sequence[str]) -> str:
    code = fenced(spot.file, "\n".join(lines[spot.first - 1 : spot.last]))
    return f"{'Part of ' * spot.is_part}{spot.label()}:\n{code}"


def mend(request: str, context: str, spot: Spot, lines: Sequence[str], failure: str, turn: int) -> str:
    """`turn` counts the earlier attempts at this spot. A model that is asked the same way fails the same way."""
    what = "lines" if spot.is_part else "function" if spot.title or language_of(spot.file) else "code"
    hot = "\n".join(lines[number - 1].strip() for number in spot.hot[:MAX_HOT_LINES] if number <= len(lines))
    # The clue is not always right, so every third attempt goes without it.
    clue = f"The fault is probably in or near:\n```\n{hot}\n```" if hot and turn % 3 != 2 else ""
    ways = (
        f"Say in one sentence what is wrong. Then give the corrected {what} in one code block.",
        f"Work out briefly what the code does for the failing case, and which line differs from what is expected. "
        f"Then give the corrected {what} in one code block.",
    )
    return joined(request, context, code_of(spot, lines), f"A test fails:\n```\n{failure}\n```", clue, ways[turn % 2])


def mend_program(request: str, spot: Spot, lines: Sequence[str], example: str) -> str:
    order = (
        f"Say in one sentence which line of {spot.file} gives the wrong result for this input. "
        f"Then give the corrected {spot.title or spot.file} in one code block."
    )
    return joined(request, code_of(spot, lines), f"The fault is in {spot.file}. {example}", order)


def start_over(file: str, head: Sequence[str], failure: str) -> str:
    """`head` is the code down to the end of the function's docstring. The wrong body is not there to be copied."""
    test = f"It must pass this test, which the old code failed:\n```\n{failure}\n```"
    return joined(
        "Write this function.", fenced(file, "\n".join(head)), test, "Give the whole function in one code block."
    )


def specification(file: str, lines: Sequence[str]) -> list[str]:
    """A Python function's lines down to the end of its docstring, if it has one."""
    span = docstrings.span(list(lines)) if language_of(file) == "python" else None
    return list(lines[: span[1]]) if span and span[1] > span[0] else []


def others(texts: Mapping[str, str]) -> str:
    return joined(*(f"{name}:\n{fenced(name, text)}" for name, text in texts.items()))


def avoid(errors: Sequence[str]) -> str:
    return "\n".join(["An earlier draft had these errors. Avoid them:", *errors]) if errors else ""


def create(request: str, context: str, file: str, is_test: bool, assertions: int = 0) -> str:
    """Tests that replace others are refused if they have fewer `assertions`, so that many are asked for."""
    if file.endswith(PROSE):
        return joined(
            request, context, f"Give the text that {file} should hold, and nothing else, in one fenced block."
        )
    if language_of(file) and not is_test:
        return joined(request, context, _as_a_program(request, file), _DEMANDS.format(file=file))
    form = testforms.form(file, context, assertions) if is_test else ""
    order = f"Write the whole of {file}, and no other file. {form}"
    return joined(request, context, order.strip(), "Reply with one code block.")


def _as_a_program(request: str, file: str) -> str:
    """If the request quotes a command that starts `file`. A small model writes only a function, and tests that."""
    command = runners.start_in(request, file)
    return command and f"{file} is a script, started as `{command}`. Its top-level code must do the work and print."


def create_again(request: str, context: str, file: str, failure: str) -> str:
    """For a file that this work made. The request specifies it, and the wrong code is not there to be copied."""
    test = f"An earlier version failed this test, which must now pass:\n{failure}"
    return create(request, joined(context, test), file, is_test=False)


def change(request: str, context: str, spot: Spot, lines: Sequence[str], whole: bool) -> str:
    what = f"the whole new {spot.file}" if whole else "the whole new code in place of what is shown"
    return joined(request, context, code_of(spot, lines), f"Make the change there. Give {what}, in one code block.")


def extend(request: str, context: str, file: str, outline: str) -> str:
    known = f"{file} already has:\n{fenced(file, outline)}"
    return joined(request, context, known, f"Give only the new code to add to {file}, in one code block.")


def mend_test(request: str, context: str, spot: Spot, lines: Sequence[str], failure: str) -> str:
    order = f"Say in one sentence what is wrong in {spot.file}. Then give all of it, corrected, in one code block."
    return joined(request, context, code_of(spot, lines), f"It fails:\n```\n{failure}\n```", order)
