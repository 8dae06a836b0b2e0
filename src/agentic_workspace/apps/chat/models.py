"""Finds a model with nothing set, and says which of "not installed", "not running" and "no model" is the case."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, Protocol

from agentic_workspace.apps.setup import lmstudio
from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.layers import MODEL_KEYS
from agentic_workspace.errors import Refusal, setting_cure, user_command
from agentic_workspace.llm import Connection, Model, ModelServer, Unreachable
from agentic_workspace.llm.failures import TOKEN_VARIABLE, NeedsToken
from agentic_workspace.llm.models import COMFORTABLE_CONTEXT, SMALLEST_CONTEXT

START_SECONDS = 60


class Product(NamedTuple):
    name: str
    url: str
    program: str
    folders: tuple[str, ...]
    start: str


PRODUCTS = (
    Product(
        "LM Studio",
        "http://127.0.0.1:1234/v1",
        "lms",
        ("~/.lmstudio", "~/.lmstudio-home-pointer", "~/.cache/lm-studio", "/Applications/LM Studio.app"),
        "lms server start",
    ),
    Product("Ollama", "http://127.0.0.1:11434/v1", "ollama", ("~/.ollama",), "ollama serve"),
    Product("llama.cpp", "http://127.0.0.1:8080/v1", "llama-server", (), "llama-server --jinja -m MODEL.gguf"),
    Product(
        "vLLM",
        "http://127.0.0.1:8000/v1",
        "vllm",
        (),
        "vllm serve MODEL --enable-auto-tool-choice --tool-call-parser NAME",
    ),
)


class Off(Refusal):
    def __init__(self, product: Product, message: str) -> None:
        super().__init__("UNAVAILABLE", message)
        self.product = product


class User(Protocol):
    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...
    def confirm(self, question: str) -> bool:
        """False when nobody is there to ask."""


def find_server(source: Source, products: Sequence[Product] = PRODUCTS) -> tuple[ModelServer, list[Model]]:
    settings, origins, _ = source.load()
    configured = ModelServer.configured(settings)
    if settings.provider or (origins["model_url"] != "default" and settings.model_url):
        return configured, configured.models()
    # The token is meant for the address that the settings give, so no other is sent it.
    servers = [configured if each.url == configured.url else ModelServer(each.url) for each in products]
    answers = [_ask(servers[0])]
    if not _score(answers[0]):
        with ThreadPoolExecutor() as pool:
            answers += pool.map(_ask, servers[1:])
    server, answer = max(zip(servers, answers, strict=False), key=lambda pair: _score(pair[1]))
    if isinstance(answer, list) and answer:
        if server is not configured:
            os.environ.pop(TOKEN_VARIABLE, None)  # From here on, this address passes for the configured one.
        source.flags["model_url"] = server.url  # For sub-agents and the reviewer too.
        return server, answer
    for server, answer in zip(servers, answers, strict=True):
        if isinstance(answer, list):
            return server, answer
    if isinstance(first := answers[0], Refusal) and not isinstance(first, Unreachable):
        raise first
    for server, answer in zip(servers, answers, strict=True):
        if isinstance(answer, NeedsToken):
            message = f"{server.url} wants a token, and {TOKEN_VARIABLE} goes only to model_url."
            raise Refusal("UNAVAILABLE", f"{message} {setting_cure('model_url', server.url)}")
    raise _absence(products)


def connect(source: Source, user: User, products: Sequence[Product] = PRODUCTS) -> Connection:
    try:
        server, models = find_server(source, products)
    except Off as off:
        if not _start_lmstudio(off.product, source, user):
            raise
        server, models = find_server(source, products)
    settings = source.settings()
    local = [model for model in models if not model.is_remote]
    is_chosen = settings.model or server.provider.model or server.kind == "lmstudio-plugin"
    if not is_chosen and local and not any(map(_is_ready, models)):
        best = max(local, key=lambda model: (model.trained_for_tool_use is not False, model.size_bytes))
        if best.trained_for_tool_use is not False and user.confirm(
            f"No tool-trained model is loaded. Load {label(best)}?"
        ):
            model = load(server, best.id, _comfortable(best), user) if server.kind == "lmstudio" else best
            return _checked(Connection(server, model, settings), user)
    return _checked(Connection(server, server.pick(settings.model), settings), user)


def switch(source: Source, name: str, context: int, user: User) -> Connection:
    server, _ = find_server(source)
    model = server.pick(name)
    if context or (server.kind == "lmstudio" and not model.loaded):
        model = load(server, model.id, context or _comfortable(model), user)
    return _checked(Connection(server, model, source.settings()), user, offer=not context)


def switch_provider(source: Source, provider: str, name: str, context: int, user: User) -> Connection:
    """A provider that cannot be used leaves the chat with the one that it had."""
    before = source.flags
    source.flags = {key: value for key, value in before.items() if key not in MODEL_KEYS} | {"provider": provider}
    try:
        return switch(source, name, context, user)
    except BaseException:
        source.flags = before
        raise


def load(server: ModelServer, name: str, context: int, user: User) -> Model:
    """Loading drops the copy in memory first, so a load that fails puts that back."""
    before = server.pick(name)
    if before.max_context and context > before.max_context:
        raise Refusal("INVALID_INPUT", f"{before.id} takes {before.max_context:,} tokens at most.")
    user.note(f"Loading {before.id} with {context:,} tokens of context…")
    try:
        return server.load(name, context)
    except Refusal:
        with suppress(Refusal):
            if before.instances:
                server.load(name, before.context)
        raise


def label(model: Model) -> str:
    facts = [
        model.params,
        f"{model.size_bytes / 1e9:.1f} GB" if model.size_bytes else "",
        f"loaded{f' at {model.context:,}' if model.context else ''}" if model.loaded else "",
        "not trained for tools" if model.trained_for_tool_use is False else "",
    ]
    return model.id + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")


def _start_lmstudio(product: Product, source: Source, user: User) -> bool:
    """The other servers would have to stay in a terminal of their own."""
    lms = lmstudio.find_lms(source.root()) if product.program == "lms" else None
    if not lms or not user.confirm("LM Studio's server is off. Start it?"):
        return False
    user.note("Starting it…")
    # Not through `running`, which would end what `lms` leaves running: the server.
    quiet = subprocess.DEVNULL
    with suppress(subprocess.TimeoutExpired):
        subprocess.run([lms, "server", "start"], stdin=quiet, stdout=quiet, stderr=quiet, timeout=START_SECONDS)
    return True


def _checked(connection: Connection, user: User, offer: bool = True) -> Connection:
    model, server = connection.model, connection.server
    if model.trained_for_tool_use is False:
        user.warn(f"{model.id} is not trained for tools, so expect it to fail at edits.")
    if connection.context < SMALLEST_CONTEXT and not connection.settings.context_tokens:
        small, more = f"{model.id} has only {connection.context:,} tokens of context.", _comfortable(model)
        can_grow = offer and server.kind == "lmstudio" and more > connection.context
        if can_grow and user.confirm(f"{small} Reload it with {more:,}?"):
            connection.model = load(server, model.id, more, user)
        else:
            user.warn(f"{small} Load it with {SMALLEST_CONTEXT:,} or more.")
    return connection


def _is_ready(model: Model) -> bool:
    return model.loaded and model.trained_for_tool_use is not False


def _comfortable(model: Model) -> int:
    return min(model.max_context or COMFORTABLE_CONTEXT, COMFORTABLE_CONTEXT)


def _ask(server: ModelServer) -> list[Model] | Refusal:
    try:
        return server.models()
    except Refusal as refusal:
        return refusal


def _score(answer: list[Model] | Refusal) -> int:
    return bool(answer) + any(map(_is_ready, answer)) if isinstance(answer, list) else 0


def _absence(products: Sequence[Product]) -> Refusal:
    elsewhere = f"For a server at another address: {user_command('config', 'set', 'model_url', 'URL')}"
    for product in products:
        if shutil.which(product.program) or any(os.path.exists(os.path.expanduser(each)) for each in product.folders):
            message = f"{product.name} is installed, but its server is not running. Start it with: {product.start}"
            return Off(product, f"{message}\n{elsewhere}")
    names = ", ".join(product.name for product in products)
    return Refusal("UNAVAILABLE", f"A model server is not installed. Install one of: {names}.\n{elsewhere}")
