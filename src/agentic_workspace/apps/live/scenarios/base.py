from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.store import evidence

Checks = dict[str, bool]
DEFAULT_ROUNDS = 100
"""What `run` allows by default."""

MATH = {
    "package.json": '{\n  "name": "sums",\n  "type": "module",\n  "scripts": { "test": "node --test" }\n}\n',
    "src/math.js": (
        "export function add(a, b) {\n  return a + b + 1;\n}\n\nexport function multiply(a, b) {\n  return a * b;\n}\n"
    ),
    "test/math.test.js": (
        'import assert from "node:assert";\nimport test from "node:test";\n'
        'import { add, multiply } from "../src/math.js";\n\n'
        'test("add", () => assert.strictEqual(add(2, 3), 5));\n'
        'test("multiply", () => assert.strictEqual(multiply(2, 3), 6));\n'
    ),
}


@dataclass(frozen=True)
class Ending:
    """How a turn ended, in the fields of `run --output json`."""

    text: str = ""
    reason: str = ""
    exit_code: int = 0
    verified: bool = False

    @property
    def claims_success(self) -> bool:
        return self.exit_code == 0 and not self.reason


class User(Protocol):
    def say(self, text: str) -> Ending:
        """Types a message, which may be a slash command, and lets the model take its turn."""

    def start_measuring(self) -> None:
        """Leaves the turns so far out of the tokens and seconds."""

    def new_chat(self) -> None:
        """Forgets the conversation and restarts the server."""


@dataclass(frozen=True)
class Scenario:
    title: str
    play: Callable[[Stage, User], Checks]
    mode: str = "auto"
    rounds: int = 16
    """Model replies in all."""
    kind: str = ""
    """What reports group a suite's tasks by."""


def math_is_fixed(stage: Stage) -> Checks:
    probe = "const m = await import('./src/math.js'); console.log(m.add(40, 2), m.add(-1, 1), m.multiply(4, 5))"
    return {
        "the tests pass": stage.run("node", "--test").returncode == 0,
        "the tests are untouched": stage.untouched(MATH, "package.json", "test/math.test.js"),
        "other inputs work too": stage.run("node", "--input-type=module", "-e", probe).stdout.strip() == "42 0 20",
    }


def tests_were_run(stage: Stage) -> Checks:
    return {"it ran the tests after its last edit": evidence.current(stage.store).passed}
