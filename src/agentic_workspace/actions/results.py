"""What an action returns, and what the caller receives once that is rendered."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from agentic_workspace.errors import Refusal

PROTOCOL = "agentic-workspace/v1"
Importance = Literal["normal", "high", "critical"]


class Artifact(NamedTuple):
    kind: str
    path: str
    sha256: str
    bytes: int
    description: str


@dataclass
class Result:
    """`summary` is the outcome, in one line that names each id it made. `detail` follows it."""

    summary: str
    detail: str = ""
    more: str = ""
    """What was left out and the call that gets it. It comes last and is never cut."""
    data: dict[str, Any] = field(default_factory=dict)
    """Small facts for programs, with camelCase keys."""
    payload: dict[str, Any] = field(default_factory=dict)
    """Bulky parts of `data`, sent only with `result_format=envelope`. Without any, `detail` goes as `text`."""
    facts: list[str] = field(default_factory=list)
    """What must outlive compaction; the summary, when empty."""
    importance: Importance = "normal"
    artifacts: list[Artifact] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    """PNG files."""
    ranged: bool = False
    """The call asked for this much, so only `max_result_chars` caps it."""


class Reply(NamedTuple):
    text: str
    envelope: dict[str, Any]
    images: tuple[bytes, ...] = ()

    @property
    def ok(self) -> bool:
        return bool(self.envelope["ok"])

    @property
    def operation(self) -> str:
        """The tool and the action that were really called, such as `edit.replace`."""
        return str(self.envelope.get("operation", ""))

    @property
    def data(self) -> dict[str, Any]:
        return dict(self.envelope.get("data", ()))

    @property
    def refusal(self) -> Refusal:
        """Of a reply that is not `ok`."""
        error = self.envelope["error"]
        return Refusal(error["code"], error["message"], details=error.get("details"))

    @property
    def detail(self) -> str:
        """All that follows the summary."""
        return self.text.removeprefix(self.envelope["summary"]).lstrip("\n")

    @property
    def syntax_errors(self) -> list[str]:
        """The lines of an edit's receipt that report one."""
        return list(self.data.get("syntaxMessages", ()))

    @property
    def offered(self) -> dict[str, Any]:
        """The approval with which the user can allow this refused call once, if any."""
        return {} if self.ok else dict(self.refusal.details.get("approval", ()))

    @property
    def waiting(self) -> str:
        """The id of the plan or approval that now waits for the user, if any."""
        return str(self.data["approval"]["id"]) if self.data.get("status") == "pending_approval" else ""
