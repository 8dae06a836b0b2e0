"""Draws a chat. Every string passes `visible` and is never read as markup, so no text can steer the terminal."""

import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from agentic_workspace.agent import events
from agentic_workspace.approvals import Request
from agentic_workspace.boards import Board, storage
from agentic_workspace.chat import lines
from agentic_workspace.chat.ticker import ticking
from agentic_workspace.errors import Refusal, clip, count
from agentic_workspace.files.display import visible, visible_line
from agentic_workspace.store import transactions

if TYPE_CHECKING:
    from agentic_workspace.chat.engine import Chat
    from agentic_workspace.chat.markdown import Blocks

DIFF_LINES = 40
THINKING_CHARS = 300
BOARD_LINES = 12
OUTPUT_LINES = 4
KEYS = "@path attaches a file. Alt-Enter, or \\ and Enter, starts a new line. Ctrl-C stops a turn."
_DIFF_STYLES = (("+++ ", "bold"), ("--- ", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_MARKS = {"done": ("✓", "green"), "doing": ("▸", "bold"), "blocked": ("!", "red"), "todo": ("·", "")}


class Screen:
    chat: "Chat"

    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.ask: Callable[[str], str] | None = None
        self.seen: set[str] = set()
        """The requests that the user has been shown."""
        self.offered = ""
        """The approval that would allow this turn's last refused call once."""
        self.draft = ""
        """What the next prompt starts with."""
        self._drawing, self._spinner = threading.RLock(), Spinner("dots", style="cyan")
        self._blocks: Blocks | None = None
        self._thinking: list[str] = []
        self._doing, self._since, self._status = "", 0.0, ""
        self._began = self._printed_call = self._busy = False

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        """Piped output is not wrapped, so that a script gets whole lines."""
        with self._drawing:
            if not self.console.is_terminal:
                self.console.print(Text(textwrap.indent(visible(text), " " * indent), style), soft_wrap=True)
            else:
                self.console.print(Padding(Text(visible(text), style), (0, 0, 0, indent), expand=False))

    def note(self, text: str) -> None:
        self.say(text, "dim")

    def warn(self, text: str) -> None:
        self.say(text, "yellow")

    def confirm(self, question: str) -> bool:
        if not self.ask or self._busy:
            return False
        with suppress(EOFError):
            return self.ask(f"{visible_line(question)} [y/N] ").strip().lower() in ("y", "yes")
        return False

    def allows_once(self) -> str:
        if not (self.offered and self.ask) or (request := self.chat.book.get(self.offered)).status != "offered":
            return ""
        self.request(request)
        return request.id if self.confirm("Allow it once?") else ""

    def commands(self, described: Mapping[str, str]) -> None:
        table = Table.grid(Column(style="bold"), Column(), padding=(0, 2))
        for name, text in described.items():
            table.add_row(visible_line(name), visible_line(text))
        self.console.print(table)
        self.note(KEYS)

    def prose(self, text: str) -> None:
        from agentic_workspace.chat.markdown import Prose

        self.console.line()
        self.console.print(Prose(text))

    def diff(self, diff: str, most: int | None = None, rest: str = "") -> None:
        every = visible(diff).removesuffix("\n").split("\n")
        every = [line for line in every if not (most and line.startswith(("diff --git ", "new file mode 100644")))]
        for line in every[:most]:
            style = next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")
            self.console.print(Text(f"  {line}", style), soft_wrap=True)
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

    def request(self, request: Request) -> None:
        """Whole, however long: it is what the user decides on."""
        self.seen.add(request.id)
        self.console.line()
        self.console.rule(Text(f"── {request.id} waits for you", "yellow"), align="left", style="yellow")
        self.say(visible_line(request.title), "bold")
        if request.kind in ("edit", "git", "publish"):
            self.diff(request.preview)
        elif request.is_plan and self.console.is_terminal:
            self._plan(request)
        else:
            self.say(request.preview.rstrip("\n"), indent=2)
        if request.is_plan:
            self.note(request.grants())
        if request.destructive:
            self.say(visible_line(f"DESTRUCTIVE: {request.destructive}"), "bold red")
        keys = "it was refused" if request.status == "offered" else "/accept [note]  or  /deny [reason]"
        self.console.rule(Text(f"── {keys}", "yellow"), align="left", style="yellow")

    def _plan(self, plan: Request) -> None:
        if plan.objective:
            self.say(plan.objective, indent=2)
        steps = Table.grid(Column(justify="right"), Column(overflow="fold"), padding=(0, 1))
        for number, step in enumerate(plan.steps, 1):
            steps.add_row(f"  {number}.", Text(visible(step)))
        self.console.print(steps)

    def status(self) -> str:
        with suppress(Refusal, OSError):
            chat = self.chat
            parts = [f"{chat.settings.permission_mode} mode"]
            parts += [f"{plan.id} in force"] if (plan := chat.book.plan_in_force()) else []
            if not (model := chat.speaking()):
                return " · ".join([*parts, "no model"])
            parts += [
                clip(model.model.id, 30),
                f"{chat.context_used() / 1000:.1f}k/{model.context / 1000:.1f}k context",
            ]
            parts += [f"{speed:,.0f} tok/s"] if (speed := chat.usage.tokens_per_second) else []
            return visible_line(" · ".join(parts))
        return ""

    @contextmanager
    def working(self) -> Iterator[None]:
        self._status, self._busy, self.offered = self.status(), True, ""
        self._begin("Waiting for the model")
        try:
            with ticking(self.console, self._drawing, self._live) if self.console.is_terminal else nullcontext():
                yield
        finally:
            self._busy = False
            self._flush()

    def show(self, event: events.Event) -> None:
        with self._drawing:
            self._show(event)

    def _show(self, event: events.Event) -> None:
        if isinstance(event, events.Thinking):
            self._doing = "Thinking"
            self._thinking.append(event.text)
        elif isinstance(event, events.Text):
            self._stream(event.text)
        elif isinstance(event, events.Rescued):
            self._printed_call = event.how != "held"
        elif isinstance(event, events.Used):
            self._status = self.status()
        elif isinstance(event, events.Added) and event.message.origin == "model":
            self._flush(event.message.text)
        elif isinstance(event, events.Asked):
            self._flush()
        elif isinstance(event, events.Called):
            self._begin(lines.call_label(event.call))
        elif isinstance(event, events.Replied):
            self._replied(event)
            self._begin("Waiting for the model")
        elif text := lines.aside(event):
            self._flush()
            self.note(text)

    def _begin(self, doing: str) -> None:
        self._doing, self._since = doing, time.monotonic()

    def _stream(self, piece: str) -> None:
        from agentic_workspace.chat.markdown import Blocks

        self._end_thought()
        self._doing, self._blocks = "Writing", self._blocks or Blocks()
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
        self.offered = reply.offered.get("id", self.offered)
        mark = ("…", "yellow") if reply.waiting else ("✓", "green") if well else ("✗", "red")
        summary = clip(str(event.envelope.get("summary", "")), 200).removesuffix(":")
        label, outcome = lines.reply_label(event), f"  {summary}" if well and not reply.waiting else ""
        line = Text.assemble(mark, " ", (visible_line(label), "bold"), (visible_line(outcome), "dim"))
        if self.console.is_terminal:
            line.truncate(self.console.width, overflow="ellipsis")
        self.console.print(line, soft_wrap=True)
        if not well:
            output = [clip(each, 150) for each in reply.text.splitlines()[1:][-OUTPUT_LINES:]] if reply.ok else []
            self.say("\n".join([summary, *output]), "dim", 2)
        for error in reply.syntax_errors:
            self.say(error, "yellow", 2)
        with suppress(Refusal, OSError):
            if not reply.waiting and (id := reply.data.get("transactionId")):
                self.diff(
                    transactions.diff(self.chat.store, id, self.chat.workspace.is_secret), DIFF_LINES, f"/diff {id}"
                )
            if reply.operation.startswith("tasks.") and (id := reply.data.get("boardId")):
                self.board(storage.get(self.chat.store, id), BOARD_LINES)

    def _live(self) -> RenderableType:
        from agentic_workspace.chat.markdown import Prose

        parts: list[RenderableType] = []
        if thought := "".join(self._thinking[-200:]):
            parts.append(
                Padding(Text(visible(" ".join(thought.split())[-THINKING_CHARS:]), "dim italic"), (0, 0, 0, 2))
            )
        if (blocks := self._blocks) and (rest := blocks.tail()):
            parts += ["", Prose(rest, last=max(3, self.console.height - 6))]
        doing = "Stopping; Ctrl-C again quits" if self.chat.cancelled.is_set() else visible_line(clip(self._doing, 50))
        self._spinner.update(text=Text(f"{doing} · {time.monotonic() - self._since:.0f} s · Ctrl-C stops", "dim"))
        return Group(*parts, "", self._spinner, Text(self._status, "dim", no_wrap=True))
