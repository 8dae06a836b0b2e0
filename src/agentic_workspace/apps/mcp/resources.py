"""Plans, diffs and notes as resources. They come from the store alone, and reading them never creates it."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

import anyio.to_thread
import mcp_types as types
from mcp.shared.exceptions import MCPError

from agentic_workspace.apps.mcp.calls import Context
from agentic_workspace.apps.slash.slash import open_approvals
from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.display import sendable, visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.features.secrets import values as secret_values
from agentic_workspace.store.opening import workspace_at

SCHEME = "agentic://"
MOST = 20
MAX_NOTES = 200
MAX_CHARS = 200_000


class _Kind(NamedTuple):
    description: str
    mime_type: str
    titles: Callable[[ApprovalStore], dict[str, str]]
    text: Callable[[ApprovalStore, Settings, str], str]


def _plans(approvals: ApprovalStore) -> dict[str, str]:
    return {plan.id: plan.line() for plan in map(approvals.find, approvals.plans.recent(MOST)) if plan}


def _plan(approvals: ApprovalStore, settings: Settings, id: str) -> str:
    plan = approvals.get(approvals.plans.pick(id))
    return f"# {plan.line()}\n\n{plan.preview}\n"


def _diffs(approvals: ApprovalStore) -> dict[str, str]:
    from agentic_workspace.store import transactions

    return {each.id: each.line() for each in transactions.recent(approvals.store, MOST)}


def _diff(approvals: ApprovalStore, settings: Settings, id: str) -> str:
    from agentic_workspace.store import transactions

    return transactions.diff(approvals.store, id, workspace_at(approvals.store.root, settings).is_secret)


def _notes(approvals: ApprovalStore) -> dict[str, str]:
    from agentic_workspace.features.notes import names

    notes = ([names.MEMORY] if approvals.store.exists(names.MEMORY.file) else []) + names.existing(approvals.store)
    return {note.name: note.name for note in notes[:MAX_NOTES]}


def _note(approvals: ApprovalStore, settings: Settings, name: str) -> str:
    from agentic_workspace.features.notes import files, names

    return files.read(approvals.store, names.named(approvals.store, name))


_KINDS = {
    "plans": _Kind("A plan and its status.", "text/markdown", _plans, _plan),
    "diffs": _Kind("What a transaction changed, or would change.", "text/x-diff", _diffs, _diff),
    "notes": _Kind("A note that the model keeps.", "text/markdown", _notes, _note),
}


class Resources:
    def __init__(self, source: Source) -> None:
        self._source = source

    async def list_resources(self, ctx: Context, params: object) -> types.ListResourcesResult:
        found = [
            types.Resource(uri=f"{SCHEME}{name}/{quote(id)}", name=id, title=title, mime_type=kind.mime_type)
            for name, kind in _KINDS.items()
            for id, title in (await anyio.to_thread.run_sync(self._titles, kind)).items()
        ]
        return types.ListResourcesResult(resources=found)

    async def list_templates(self, ctx: Context, params: object) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                uri_template=f"{SCHEME}{name}/{{id}}", name=name, description=kind.description, mime_type=kind.mime_type
            )
            for name, kind in _KINDS.items()
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def read(self, ctx: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        kind, id = _parse(params.uri)
        try:
            if not kind or not id:
                forms = ", ".join(f"{SCHEME}{name}/ID" for name in _KINDS)
                raise Refusal("NOT_FOUND", f"There is no resource {clip(params.uri)}. They look like: {forms}")
            text = await anyio.to_thread.run_sync(self._masked_text, kind, id)
        except (Refusal, OSError) as error:
            raise MCPError(types.INVALID_PARAMS, sendable(str(io_refusal(error)))) from None
        if len(text) > MAX_CHARS:
            text = f"{text[:MAX_CHARS]}\n… cut: {len(text) - MAX_CHARS:,} more characters."
        contents = types.TextResourceContents(uri=params.uri, mime_type=kind.mime_type, text=sendable(text))
        return types.ReadResourceResult(contents=[contents])

    def _masked_text(self, kind: _Kind, id: str) -> str:
        approvals, settings = open_approvals(self._source), self._source.settings()
        secret_values.refresh(approvals.store.root, settings.secret_patterns)
        return secrets.mask(kind.text(approvals, settings, id))

    async def complete(self, ctx: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        """Ids, for a resource template or the review prompt."""
        kind = _KINDS["diffs"] if params.argument.name == "transaction_id" else None
        if isinstance(params.ref, types.ResourceTemplateReference):
            kind = _parse(params.ref.uri)[0]
        ids = await anyio.to_thread.run_sync(self._titles, kind) if kind else {}
        values = [id for id in ids if id.startswith(params.argument.value)]
        return types.CompleteResult(completion=types.Completion(values=values))

    def _titles(self, kind: _Kind) -> dict[str, str]:
        try:
            return {
                sendable(id): visible_line(clip(title, 200))
                for id, title in kind.titles(open_approvals(self._source)).items()
            }
        except (Refusal, OSError):
            return {}  # Clients list at start-up, and may drop a server that fails there.


def _parse(uri: str) -> tuple[_Kind | None, str]:
    name, _, id = uri.removeprefix(SCHEME).partition("/")
    return _KINDS.get(name) if uri.startswith(SCHEME) else None, unquote(id)
