"""Draws a chat. Every string passes `visible` and is never read as markup, so no text can steer the terminal."""

import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text
from rich.theme import Theme

from agentic_workspace.agent import events
from agentic_workspace.agent.check import EXAMPLE_RESULTS
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.commands import setup
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.apps.terminal import diffs
from agentic_workspace.apps.terminal.activity import Activity
from agentic_workspace.apps.terminal.ticker import ticking
from agentic_workspace.base.texts.display import visible, visible_line
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.errors import Refusal, to_a_person
from agentic_workspace.features.boards import Board, storage
from agentic_workspace.features.commands import jobs
from agentic_workspace.store import transactions

if TYPE_CHECKING:
    from agentic_workspace.apps.chat.engine import Chat
    from agentic_workspace.apps.terminal.keyboard import Keyboard
    from agentic_workspace.apps.terminal.markdown import Blocks, Prose

DIFF_LINES = 40
THINKING_CHARS = 300
BOARD_LINES = 12
OUTPUT_LINES = 4
OWN_OUTPUT_LINES = 200
OUTPUT_CHARS = 20_000
TYPED_CHARS = 200
QUEUED_LINES = 3
KEYS = (
    "@path attaches a file, and !command runs one. Alt-Enter, or \\ and Enter, starts a new line. "
    "Shift-Tab changes the mode. While it works you can type, and Esc stops it."
)
_MARKS = {"done": ("✓", "green"), "doing": ("▸", "bold"), "blocked": ("!", "red"), "todo": ("·", "")}
_STEP_STYLES = {"todo": "", "doing": "bold", "done": "green", "failed": "red", "skipped": "dim"}
_ON_WHITE = Theme({"yellow": "dark_orange3", "cyan": "blue", "green": "dark_green"})
_PASTE_MARKS_ON, _PASTE_MARKS_OFF = "\x1b[?2004h", "\x1b[?2004l"


class Screen:
    chat: "Chat"
    place: Place = "terminal"

    def __init__(self, theme: str = "dark") -> None:
        colours, is_plain = _ON_WHITE if theme == "light" else None, theme == "plain" or None
        self.console = Console(highlight=False, markup=False, emoji=False, theme=colours, no_color=is_plain)
        self.keyboard: Keyboard | None = None
        self.seen: set[str] = set()
        """The requests that the user has been shown."""
        self.question: Request | None = None
        """The one that was shown last."""
        self.draft = ""
        """What the next prompt starts with."""
        self._theme, self._drawing = theme, threading.RLock()
        self._blocks: Blocks | None = None
        self._activity: Activity | None = None
        self._thinking: list[str] = []
        self._status = ""
        self._began = self._printed_call = self._is_asking = False

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        """Piped output is not wrapped, so that a script gets whole lines."""
        if not self.console.is_terminal:
            self._print(Text(textwrap.indent(visible(text), " " * indent), style), soft_wrap=True)
        else:
            self._print(Padding(Text(visible(text), style), (0, 0, 0, indent), expand=False))

    def note(self, text: str) -> None:
        self.say(to_a_person(text), "dim")

    def warn(self, text: str) -> None:
        self.say(to_a_person(text), "yellow")

    def echo(self, line: str) -> str:
        self.say(f"› {clip(line, 300)}", "bold")
        return line

    def typed_meanwhile(self) -> list[str]:
        return [self.echo(line) for line in self.keyboard.messages()] if self.keyboard else []

    def interrupt(self) -> None:
        if self._activity and not self._is_asking:
            self.chat.cancelled.set()

    def key(self, question: str, choices: Mapping[str, str], is_moot: Callable[[], bool] = bool) -> str:
        """One of the keys in `choices`, or nothing."""
        if not self.keyboard:
            return ""
        offer = Text(visible_line(question) + ("  " if question else ""), "bold")
        for key, meaning in choices.items():
            offer.append_text(
                Text.assemble((f"[{key}]", "bold cyan"), (f" {meaning}  " if meaning else " ", "not bold"))
            )
        with self._asking():
            key = self.keyboard.key(
                "".join(choices), lambda: self._print(offer), lambda: self.chat.cancelled.is_set() or is_moot()
            )
        if key:
            self.echo(choices[key] or key)
        return key

    def line(self, question: str) -> str | None:
        if not self.keyboard:
            return None
        self.say(question, "bold")
        with self._asking():
            answer = self.keyboard.line(self.chat.cancelled)
        return answer and self.echo(answer)

    def confirm(self, question: str) -> bool:
        key = self.key(question, {"y": "yes", "n": "no"})
        if self.keyboard and not key:
            self.note(f"Taken as no: {question}")
        return key == "y"

    def choose(self, question: str, options: Sequence[str]) -> str:
        numbered = {str(number): option for number, option in enumerate(options, 1)}
        self.say("\n".join([question, *(f"  {key}. {option}" for key, option in numbered.items())]), "bold")
        key = self.key("", dict.fromkeys(numbered, "") | {"0": "your own words"}) if options else "0"
        is_typing = not key and self.keyboard and self.keyboard.typed
        return (self.line("Your answer:") or "") if key == "0" or is_typing else numbered.get(key, "")

    def commands(self, described: Mapping[str, str]) -> None:
        table = Table.grid(Column(style="bold"), Column(), padding=(0, 2))
        for name, text in described.items():
            table.add_row(visible_line(name), visible_line(text))
        self._print(table)
        self.note(KEYS)

    def prose(self, text: str) -> None:
        self._print(Group("", self._prose(text)))

    def diff(self, diff: str, most: int | None = None, rest: str = "") -> None:
        every = visible(diff).removesuffix("\n").split("\n")
        every = [line for line in every if not (most and line.startswith(("diff --git ", "new file mode 100644")))]
        indented = (Text("  ", line.style).append_text(line) for line in diffs.coloured(every[:most]))
        self._print(Text("\n").join(indented), soft_wrap=True)
        if most and len(every) > most:
            self.note(f"  … {count(len(every) - most, 'more line')}: {rest}")

    def board(self, board: Board, most: int | None = None) -> None:
        self.say(visible_line(f"{board.title} ({board.id})"), "bold", 2)
        shown = board.items if not most or len(board.items) <= most else board.open_items()[:most]
        for item in shown:
            mark, style = _MARKS[item.status]
            why = f": {clip(item.note)}" if item.status == "blocked" and item.note else ""
            self.say(f"{mark} {item.label()}{why}", style, 2)
        if len(shown) < len(board.items):
            self.note(f"  … and {len(board.items) - len(shown)} more: /tasks")

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        with self._drawing:
            self._flush()
            for step in checklist.worth_telling(changed):
                self.say(visible_line(step.line()), _STEP_STYLES[step.status])

    def request(self, request: Request) -> None:
        """Whole, however long: it is what the user decides on."""
        for line in self.keyboard.forget_commands() if self.keyboard else ():
            self.warn(f"Not run, since you typed it before this was shown: {clip(line)}")
        self.seen.add(request.id)
        self.question = request
        self._print(Group("", _rule(f"{request.id} waits for you")))
        self.say(visible_line(request.title), "bold")
        if request.shows_diff:
            self.diff(request.preview)
        elif request.is_plan and self.console.is_terminal:
            self._plan(request)
        else:
            self.say(request.preview.rstrip("\n"), indent=2)
        if request.is_plan:
            self.note(request.grants())
        if request.destructive:
            self.say(visible_line(f"DESTRUCTIVE: {request.destructive}"), "bold red")
        self._print(_rule("/accept [note]  or  /deny [reason]"))

    def _plan(self, plan: Request) -> None:
        if plan.objective:
            self.say(plan.objective, indent=2)
        steps = Table.grid(Column(justify="right"), Column(overflow="fold"), padding=(0, 1))
        for number, step in enumerate(plan.steps, 1):
            steps.add_row(f"  {number}.", Text(visible(step)))
        self._print(steps)

    def status(self) -> str:
        with suppress(Refusal, OSError):
            chat = self.chat
            parts = [f"{setup.mode_name(chat)} mode"]
            parts += [f"{plan.id} in force"] if (plan := chat.approvals.plan_in_force()) else []
            if not (model := chat.speaking()):
                return " · ".join([*parts, "no model"])
            parts += [
                clip(model.model.id, 30),
                f"{chat.context_used() / 1000:.1f}k/{model.context / 1000:.1f}k context",
            ]
            parts += [f"{speed:,.0f} tok/s"] if (speed := chat.usage.tokens_per_second) else []
            return visible_line(" · ".join(parts))
        return ""

    def refresh_status(self) -> None:
        self._status = self.status()

    @contextmanager
    def attending(self) -> Iterator[None]:
        """While the prompt is away: reads the keys, and keeps the foot of the screen drawn."""
        with ExitStack() as stack:
            if self.keyboard:
                stack.enter_context(self.keyboard.listening())
                if not self.console.legacy_windows:
                    self.console.file.write(_PASTE_MARKS_ON)
                    stack.callback(self.console.file.write, _PASTE_MARKS_OFF)
            if self.console.is_terminal:
                stack.enter_context(ticking(self.console, self._drawing, self._live))
            yield

    @contextmanager
    def working(self) -> Iterator[None]:
        self._activity = Activity(self.chat.store)
        self.refresh_status()
        try:
            yield
        finally:
            with self._drawing:
                self._activity = None
                self._flush()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self._is_asking = True
        try:
            yield
        finally:
            self._is_asking = False

    def show(self, event: events.Event) -> None:
        with self._drawing:
            if self._activity:
                self._activity.see(event)
            self._show(event)

    def _show(self, event: events.Event) -> None:
        if isinstance(event, events.Thinking):
            self._thinking.append(event.text)
        elif isinstance(event, events.Text):
            self._stream(event.text)
        elif isinstance(event, events.Rescued):
            self._printed_call = event.how != "held"
        elif isinstance(event, events.Used):
            self.refresh_status()
        elif isinstance(event, events.Added) and event.message.origin == "model":
            self._flush(event.message.text)
        elif isinstance(event, events.Asked):
            self._flush()
        elif isinstance(event, events.Replied):
            self._replied(event)
        elif text := lines.aside(event):
            self._flush()
            self.note(text)

    def _print(self, what: RenderableType, *, soft_wrap: bool = False) -> None:
        with self._drawing:
            self.console.print(what, soft_wrap=soft_wrap)

    def _prose(self, text: str, last: int = 0) -> "Prose":
        from agentic_workspace.apps.terminal.markdown import Prose

        return Prose(text, last, "ansi_light" if self._theme == "light" else "ansi_dark")

    def _stream(self, piece: str) -> None:
        from agentic_workspace.apps.terminal.markdown import Blocks

        self._end_thought()
        self._blocks = self._blocks or Blocks()
        for block in self._blocks.feed(piece):
            self._began = True
            self.prose(block)

    def _flush(self, meant: str = "") -> None:
        """`meant` is the reply less any call that the model printed as text."""
        self._end_thought()
        rest, self._blocks = self._blocks.rest() if self._blocks else "", None
        if self._printed_call:
            rest = "" if self._began else meant
        self._began = self._printed_call = False
        if rest.strip():
            self.prose(rest)

    def _end_thought(self) -> None:
        thought, self._thinking = "".join(self._thinking).strip(), []
        if thought:
            self.say(f"Thinking: {clip(thought, THINKING_CHARS)}", "dim italic", 2)

    def _replied(self, event: events.Replied) -> None:
        reply, well = event.reply, lines.went_well(event)
        is_the_models = self.chat.is_in_turn
        mark = ("…", "yellow") if reply.waiting else ("✓", "green") if well else ("✗", "red")
        summary = lines.summary(event).removesuffix(":")
        label, outcome = lines.reply_label(event), f"  {summary}" if well and not reply.waiting else ""
        line = Text.assemble(mark, " ", (visible_line(label), "bold"), (visible_line(outcome), "dim"))
        if self.console.is_terminal:
            line.truncate(self.console.width, overflow="ellipsis")
        self._print(line, soft_wrap=True)
        if not well:
            self.say(summary, "dim", 2)
        for error in (*reply.syntax_errors, *(f"New error in {each}" for each in reply.data.get("newErrors", ()))):
            self.say(error, "yellow", 2)
        with suppress(Refusal, OSError):
            if reply.operation in ("command.run", "command.check", "command.status") and "jobId" in reply.data:
                self._output(reply.data["jobId"], OUTPUT_LINES if is_the_models else OWN_OUTPUT_LINES)
            if not reply.waiting and (id := reply.data.get("transactionId")):
                self.diff(
                    transactions.diff(self.chat.store, id, self.chat.workspace.is_secret), DIFF_LINES, f"/diff {id}"
                )
            if reply.operation.startswith("tasks.") and (id := reply.data.get("boardId")):
                self.board(storage.get(self.chat.store, id), BOARD_LINES)

    def _output(self, job: str, most: int) -> None:
        every = jobs.tail(self.chat.store, job, OUTPUT_CHARS).partition(EXAMPLE_RESULTS)[0].rstrip().splitlines()
        if every[:-most]:
            self.say(f"… for the lines before: /jobs {job}", "dim", 2)
        if every:
            self.say("\n".join(line[:300] for line in every[-most:]), "dim" if most == OUTPUT_LINES else "", 2)

    def _live(self) -> RenderableType:
        parts: list[RenderableType] = []
        if thought := "".join(self._thinking[-200:]):
            thought = visible(" ".join(thought.split())[-THINKING_CHARS:])
            parts.append(Padding(Text(thought, "dim italic"), (0, 0, 0, 2), expand=False))
        if (blocks := self._blocks) and (rest := blocks.tail()):
            parts += ["", self._prose(rest, last=max(3, self.console.height - 12))]
        if self._activity and not self._is_asking:
            parts += self._activity.lines(self.chat.cancelled.is_set(), self.chat.checklist)
        if keyboard := self.keyboard:
            parts += (_one_line(f"queued: {clip(line, TYPED_CHARS)}") for line in list(keyboard.queued)[-QUEUED_LINES:])
            typed = visible(keyboard.typed[-TYPED_CHARS:].replace("\n", "↵"))
            parts.append(Text.assemble(("› ", "bold cyan"), typed, ("▏", "dim")))
        if self._activity:
            parts.append(_one_line(f"{'Esc' if keyboard else 'Ctrl-C'} stops · {self._status}"))
        return Group(*parts)


def _one_line(text: str) -> Text:
    return Text(visible_line(text), "dim", no_wrap=True, overflow="ellipsis")


def _rule(title: str) -> Rule:
    return Rule(Text(f"── {title}", "yellow"), align="left", style="yellow")
