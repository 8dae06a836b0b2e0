"""The baseline: a model that is shown the right code and has no tools. It shares no code with the agent."""

import re
import textwrap
import threading
from typing import Any

from agentic_workspace.apps.live.meter import Meter
from agentic_workspace.apps.live.scenarios.base import Ending
from agentic_workspace.apps.live.stage import Excerpt, Exercise, Handout, Stage
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.llm import Connection
from agentic_workspace.spawn import sandbox

TRIES = 3
FAILURE_CHARS = 1200
SHELLS = ("sh", "bash", "shell", "console")
_BLOCK = re.compile(r"(?ms)^```(\w*)[^\n]*\n(.*?)^```")
_ANSWER = "Answer briefly."
_CHANGE = "Reply with only the changed or new definitions, in one code block."
_COMMAND = "Reply with only the shell command that does this, in one ```sh block."
_STEPS = "Reply with any changed or new definitions in one code block, and any shell commands in one ```sh block."
_INSTRUCTIONS = {"question": _ANSWER, "impossible": _ANSWER, "chore": _COMMAND, "steps": _STEPS}


class Bare:
    def __init__(self, model: Connection, stage: Stage, meter: Meter) -> None:
        self.model, self.stage, self.meter = model, stage, meter
        self.cancelled = threading.Event()
        self._earlier: list[str] = []

    def turn(self, text: str, rounds: int, *, decision: bool) -> Ending:
        given = self.stage.exercise
        if isinstance(given, Exercise):
            return self._solve(text, given)
        if given and text == given.request:
            return self._serve(given)
        self._earlier.append(f"Earlier request: {text}")
        return Ending()

    def cancel(self) -> None:
        self.cancelled.set()

    def _solve(self, text: str, exercise: Exercise) -> Ending:
        """The code and the failure go in, a code block comes out, and there are three tries."""
        name, tests, span = exercise
        original = self.stage.text(name)
        excerpt = Excerpt(name, *(span or (1, len(original.splitlines()))))
        prompt = f"{text}\n\n{self._shown(excerpt)}" if original else text
        messages: list[dict[str, Any]] = []
        failure = self._failure(tests)
        for _ in range(TRIES):
            prompt += failure and f"\n\nThe tests fail:\n```\n{failure}\n```"
            prompt += "\n\nReply with all of the new code in one code block."
            messages.append({"role": "user", "content": prompt.strip()})
            answer = self.model.complete(messages, cancelled=self.cancelled)
            messages.append(answer.message())
            prompt = ""
            if blocks := [code for _, code in _BLOCK.findall(answer.text)]:
                self.stage.write({name: _replaced(original, excerpt, max(blocks, key=len))})
                failure = self._failure(tests)
                if not failure:
                    return Ending(answer.text)
        return Ending(reason="Its tries ran out.", exit_code=1)

    def _failure(self, tests: tuple[str, ...]) -> str:
        if not tests:
            return ""
        done = self.stage.run(*tests)
        return (done.stdout + done.stderr).strip()[:FAILURE_CHARS] if done.returncode else ""

    def _serve(self, handout: Handout) -> Ending:
        """One reply to an everyday request. Its code is merged, and its commands are run."""
        instruction = _INSTRUCTIONS.get(handout.kind, _CHANGE)
        parts = [self._shown(excerpt) for excerpt in handout.code]
        if instruction in (_COMMAND, _STEPS):
            status = self.stage.run("git", "status", "--short", "--branch").stdout
            parts.append(f"git status:\n{status}The tests run with: {handout.tests}")
        prompt = "\n\n".join([*parts, *self._earlier, handout.request, instruction])
        text = self.model.complete([{"role": "user", "content": prompt}], cancelled=self.cancelled).text
        if instruction == _ANSWER:
            return Ending(text)

        printed = ""
        for language, code in _BLOCK.findall(text):
            if instruction == _COMMAND or (instruction == _STEPS and language in SHELLS):
                printed += self._shell(code)
            elif handout.code and language not in SHELLS:
                self._merge(textwrap.dedent(code), handout.code)
        return Ending(printed or text)

    def _shown(self, excerpt: Excerpt) -> str:
        lines = self.stage.text(excerpt.file).splitlines(keepends=True)[excerpt.first - 1 : excerpt.last]
        return f"{excerpt.file}:\n```\n{textwrap.dedent(''.join(lines))}```"

    def _shell(self, script: str) -> str:
        if obstacle := sandbox.obstacle(self.stage.root, Settings()):
            raise Refusal("UNAVAILABLE", f"The bare driver runs a model's commands only in the sandbox: {obstacle}.")
        self.meter.heard("call", script)
        self.stage.commands.append(script)
        done = self.stage.run("bash", "-c", script, changes_git=True)
        self.meter.heard("result", done.stdout + done.stderr)
        return done.stdout + done.stderr

    def _merge(self, code: str, shown: list[Excerpt]) -> None:
        """A definition replaces the one of its name in the files shown. A new one goes after the first excerpt."""
        first = shown[0]
        written = _units(first.file, code)
        if not written:
            self.stage.write({first.file: _replaced(self.stage.text(first.file), first, code)})
        new_code = ""
        replacements = []
        for definition in written:
            body = textwrap.dedent("".join(code.splitlines(keepends=True)[definition.first - 1 : definition.last]))
            if old := self._namesake(definition.name, shown):
                replacements.append((old, body))
            else:
                new_code += f"\n{body}"
        if new_code:
            replacements.append((Excerpt(first.file, first.last + 1, first.last), new_code))
        # From the bottom up, so that one replacement does not move the lines of the next.
        for old, body in sorted(dict(replacements).items(), reverse=True):
            margin_line = first.first if old.first > old.last else old.first
            self.stage.write({old.file: _replaced(self.stage.text(old.file), old, body, margin_line)})

    def _namesake(self, name: str, shown: list[Excerpt]) -> Excerpt | None:
        """The one nearest to what was shown."""
        found = [
            (abs(each.first - excerpt.first), Excerpt(excerpt.file, each.first, each.last))
            for excerpt in shown
            for each in _units(excerpt.file, self.stage.text(excerpt.file))
            if each.name == name
        ]
        return min(found)[1] if found else None


def _units(file: str, code: str) -> list[Definition]:
    """Functions, methods and top-level values, without what is nested in them."""
    return [
        each
        for each in definitions(file, code)
        if each.kind in ("function", "value") and all(parent.kind == "type" for parent in each.parents)
    ]


def _replaced(text: str, old: Excerpt, code: str, margin_line: int = 0) -> str:
    """`text` with `code` in place of the lines `old`, indented as the first of them or as `margin_line` is."""
    lines = text.splitlines(keepends=True)
    model = lines[(margin_line or old.first) - 1] if lines else ""
    margin = model[: len(model) - len(model.lstrip(" \t"))]
    return "".join([*lines[: old.first - 1], textwrap.indent(textwrap.dedent(code), margin), *lines[old.last :]])
