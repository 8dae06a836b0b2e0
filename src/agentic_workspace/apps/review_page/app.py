"""The page's routes. All text leaves through `_answer`, which spells out whatever could disguise it."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from agentic_workspace.apps.review_page import views
from agentic_workspace.apps.review_page.backend import (
    Backend,
    DecisionOrder,
    ItemOrder,
    Order,
    Revocation,
    SettingOrder,
    Undo,
)
from agentic_workspace.apps.review_page.guard import Guard
from agentic_workspace.base.texts.display import visible
from agentic_workspace.errors import Refusal, io_refusal, to_a_person

MAX_BODY_BYTES = 100_000
STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`: the Windows registry often calls scripts text/plain, and a browser then refuses them.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUS = {"NOT_FOUND": 404, "STALE": 409, "BUSY": 409, "TOO_LARGE": 413, "IO_ERROR": 500}
Kind = TypeVar("Kind", bound=Order)


def build(backend: Backend, port: int, secret: str) -> ASGIApp:
    def state(request: Request) -> Response:
        return _answer(lambda: views.state(*backend.open(), request.query_params.get("view", "pending")))

    def item(request: Request) -> Response:
        folder, view, id = (request.query_params.get(name, "") for name in ("folder", "view", "id"))
        return _answer(lambda: views.detail(*backend.open(folder), view, id))

    routes = [
        _file("/", STATIC / "index.html"),
        *(_file(f"/static/{path.name}", path) for path in STATIC.iterdir() if path.suffix in _TYPES),
        Route("/api/state", state),
        Route("/api/item", item),
        Route("/api/decide", _order(DecisionOrder, backend.decide), methods=["POST"]),
        Route("/api/lift", _order(ItemOrder, backend.lift), methods=["POST"]),
        Route("/api/undo", _order(Undo, backend.undo), methods=["POST"]),
        Route("/api/undo-turn", _order(Undo, backend.undo_turn), methods=["POST"]),
        Route("/api/redo-turn", _order(Undo, backend.redo_turn), methods=["POST"]),
        Route("/api/revoke", _order(Revocation, backend.revoke), methods=["POST"]),
        Route("/api/setting", _order(SettingOrder, backend.change), methods=["POST"]),
    ]
    return Guard(Starlette(routes=routes), port, secret)


def _file(address: str, path: Path) -> Route:
    return Route(address, lambda request: Response(path.read_bytes(), media_type=_TYPES[path.suffix]))


def _order(kind: type[Kind], carry_out: Callable[[Kind], str]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                return _refused(Refusal("TOO_LARGE", f"A request may have {MAX_BODY_BYTES:,} bytes at most."))
        try:
            order = kind.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            return _refused(Refusal("INVALID_INPUT", f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}."))
        return await run_in_threadpool(_answer, lambda: {"message": to_a_person(carry_out(order))})

    return endpoint


def _answer(work: Callable[[], dict[str, Any]]) -> Response:
    try:
        return JSONResponse(_undisguised(work()))
    except (Refusal, OSError) as error:
        return _refused(io_refusal(error))


def _refused(refusal: Refusal) -> Response:
    answer = {"error": to_a_person(refusal.message), "code": refusal.code, "paths": refusal.details.get("paths", [])}
    return JSONResponse(_undisguised(answer), _STATUS.get(refusal.code, 400))


def _undisguised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _undisguised(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_undisguised(item) for item in value]
    return visible(value) if isinstance(value, str) else value
