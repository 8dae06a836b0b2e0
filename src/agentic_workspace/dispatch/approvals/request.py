"""A plan or a single effect, put to the user."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from agentic_workspace.errors import user_command
from agentic_workspace.store.records import record

LIFE_SECONDS = 24 * 3600
ANY_CLIENT = ""
"""In place of a chat's id. MCP does not say which of a client's chats a call is from."""
Status = Literal["pending", "offered", "accepted", "denied", "used", "completed", "superseded", "lapsed", "lifted"]


@record("plan", "plans/plan_*.json")
@record("approval", "approvals/approval_*.json")
@dataclass(frozen=True)
class Request:
    """A plan (`kind` is `plan`) or one staged effect. `seal` covers every other field and the folder's real path."""

    id: str
    kind: str
    title: str
    preview: str
    digest: str
    created: str
    status: Status = "pending"
    destructive: str = ""
    resume: dict[str, Any] = field(default_factory=dict)
    argv: list[str] = field(default_factory=list)
    objective: str = ""
    steps: list[str] = field(default_factory=list)
    decided: str = ""
    note: str = ""
    only: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    """Those that the allowlist refused."""
    chats: list[str] = field(default_factory=lambda: [ANY_CLIENT])
    """Those in which a plan holds."""
    rule: str = ""
    """What `accept --always` added to the config, and taking the acceptance back removes."""
    seal: str = ""

    @property
    def is_plan(self) -> bool:
        return self.kind == "plan"

    @property
    def shows_diff(self) -> bool:
        """Whether its preview may hold one."""
        return self.kind in ("edit", "git", "publish")

    @property
    def is_undecided(self) -> bool:
        return self.status in ("pending", "offered")

    def line(self) -> str:
        return f"{self.id} {self.status}: {self.title}"

    def grants(self) -> str:
        """For the person who decides on a plan."""
        edits = "every edit"
        if inside := [each for each in self.only if not each.startswith("!")]:
            edits += f" in {', '.join(inside)}"
        if outside := [each[1:] for each in self.only if each.startswith("!")]:
            edits += f" outside {', '.join(outside)}"
        return f"An accepted plan allows {edits} and every command until the task ends, not only these steps."

    def ask(self, root: Path) -> str:
        return f"Stop and ask the user to type /accept, or to run: {user_command('accept', self.id, folder=root)}"

    def waiting_data(self) -> dict[str, Any]:
        shown = {"id": self.id, "kind": self.kind, "title": self.title, "destructive": bool(self.destructive)}
        return {"status": "pending_approval", "approval": shown | ({"resume": self.resume} if self.resume else {})}
