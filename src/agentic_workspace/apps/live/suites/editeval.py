"""EditEval (Li et al., "InstructCoder", 2023): instructed edits to short Python programs, from the user's file."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agentic_workspace.apps.live.scenarios.base import DEFAULT_ROUNDS, Checks, Scenario, User
from agentic_workspace.apps.live.stage import Exercise, Stage
from agentic_workspace.apps.live.suites.environments import give_pytest
from agentic_workspace.apps.live.suites.parts import Part, read_part

FILE = "solution.py"
SLOT = "{{Code}}"


@dataclass(frozen=True)
class Problem:
    task_id: str
    instruction: str
    input: str
    test: str
    context: str = ""
    """What the test needs around the code, which goes in its slot. The model does not see it."""


def tasks(file: Path | None, part: Part) -> dict[str, Scenario]:
    return {
        problem.task_id: Scenario("Edit a program as told", partial(_play, problem), rounds=DEFAULT_ROUNDS)
        for problem in read_part(Problem, "EditEval", file, part)
    }


def _play(problem: Problem, stage: Stage, user: User) -> Checks:
    python, *_ = give_pytest(stage)
    stage.write({FILE: problem.input.strip("\n") + "\n"})
    stage.exercise = Exercise(FILE)
    user.say(f"In {FILE}: {problem.instruction.strip()}")

    context = problem.context if SLOT in problem.context else f"{problem.context}\n{SLOT}"
    # Some tests read the source of the function, so the program has to be a file.
    stage.write({"hidden_test.py": f"{context.replace(SLOT, stage.text(FILE))}\n\n{problem.test}\n\ncheck()\n"})
    done = stage.run(python, "-c", "import hidden_test")
    stage.remarks.append(done.stderr)
    return {"the hidden tests pass": done.returncode == 0}
