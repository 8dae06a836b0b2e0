"""What the `simple` profile adds to results. On a plain host a small model makes few calls, so each must count."""

from collections.abc import Callable
from typing import Any

from agentic_workspace.actions import Reply
from agentic_workspace.errors import hint
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.settings import Settings
from agentic_workspace.store import Store
from agentic_workspace.texts.display import sendable

MAX_SUSPECT_CHARS = 2500


class Aids:
    def __init__(self) -> None:
        self._failing: dict[str, Any] | None = None
        """The call whose check last failed. It is kept here and not on disk, where a clone could have put it."""

    def added_to(
        self, reply: Reply, sent: dict[str, Any], workspace: Workspace, settings: Settings, run: Callable[..., Reply]
    ) -> Reply:
        """`sent` is the call as it was understood, and `run` makes a gated call of `workspace_command`."""
        extra = ""
        if reply.operation in ("command.run", "command.check") and reply.data.get("exitCode") is not None:
            extra = self._after_command(reply, sent, workspace)
        elif reply.operation.startswith("edit.") and reply.data.get("status") == "committed" and self._failing:
            would_ask = settings.permission_mode == "manual" or "command" in settings.always_ask
            extra = "" if would_ask or reply.syntax_errors else f"The tests were run again. {run(self._failing).text}"
        if not extra or settings.result_format == "envelope":
            return reply
        return reply._replace(text=f"{reply.text}\n{extra}"[: settings.max_result_chars])

    def _after_command(self, reply: Reply, sent: dict[str, Any], workspace: Workspace) -> str:
        from agentic_workspace.commands import runners

        command = str(sent.get("command", ""))
        if reply.operation == "command.run" and not runners.identify(command):
            return ""
        if runners.lacks_script(command, workspace.root / sent.get("cwd", ".")):
            return ""
        self._failing = sent if reply.data["exitCode"] else None
        return _suspect(reply.data["jobId"], workspace) if self._failing else ""


def _suspect(job: str, workspace: Workspace) -> str:
    from agentic_workspace.commands import jobs, output
    from agentic_workspace.suspects import failure, ranking
    from agentic_workspace.suspects.sources import Sources

    sources = Sources(workspace)
    printed = output.whole(jobs.logs(Store(workspace.root), job))
    for spot in ranking.rank(sources, failure.first(printed, sources, workspace.root))[:1]:
        code = "\n".join(sources.lines(spot.file)[spot.first - 1 : spot.last])
        if len(code) > MAX_SUSPECT_CHARS:
            read = hint("inspect", "read", path=spot.file, start_line=spot.first)
            return f"The likely cause is {spot.label()}: {read}"
        way = "Call replace_function with its corrected code." if spot.title else "Correct it with edit_file."
        return sendable(f"The likely cause is {spot.label()}:\n{code}\n{way}")
    return ""
