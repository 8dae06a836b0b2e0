"""Finds a model server with nothing set, and tells "not installed", "not running" and "no model" apart."""

import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.apps.setup import choosing, known
from agentic_workspace.base.settings import Source
from agentic_workspace.errors import Refusal, setting_cure, user_command
from agentic_workspace.llm import Connection, Model, ModelServer, Unreachable
from agentic_workspace.llm.failures import TOKEN_VARIABLE, NeedsToken


class Product(NamedTuple):
    name: str
    url: str
    program: str
    start: str
    """The command that starts its server. In this and in `download`, `{model}` is a `Suggestion`."""
    download: str = ""
    site: str = ""
    has_left_traces: Callable[[], bool] = lambda: False
    """For one that may be installed though its program is not on the PATH."""

    def is_installed(self) -> bool:
        return bool(shutil.which(self.program)) or self.has_left_traces()


LM_STUDIO = Product(
    "LM Studio",
    "http://127.0.0.1:1234/v1",
    "lms",
    "lms server start",
    download="lms get {model.lmstudio}",
    site="https://lmstudio.ai",
    has_left_traces=lambda: known.named("lmstudio").seems_installed(Path.home()),
)
OLLAMA = Product(
    "Ollama",
    "http://127.0.0.1:11434/v1",
    "ollama",
    "ollama serve",
    download="ollama pull {model.ollama}",
    site="https://ollama.com",
    has_left_traces=lambda: (Path.home() / ".ollama").exists(),
)
PRODUCTS = (
    LM_STUDIO,
    OLLAMA,
    Product("llama.cpp", "http://127.0.0.1:8080/v1", "llama-server", "llama-server --jinja -c 16384 -hf {model.gguf}"),
    Product(
        "vLLM", "http://127.0.0.1:8000/v1", "vllm", "vllm serve MODEL --enable-auto-tool-choice --tool-call-parser NAME"
    ),
)
_DOWNLOADERS = {"lmstudio": LM_STUDIO, "ollama": OLLAMA}


class NoServer(Refusal):
    """Nothing answers at any of the usual addresses."""

    def __init__(self, message: str, installed: Product | None = None) -> None:
        super().__init__("UNAVAILABLE", message)
        self.installed = installed


def find_server(source: Source, products: Sequence[Product] = PRODUCTS) -> tuple[ModelServer, list[Model]]:
    """The server that the settings name or, if they name none, the best that answers at a product's usual address."""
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


def find_model(source: Source, products: Sequence[Product] = PRODUCTS) -> Connection:
    """The model that would answer now. It asks the user nothing, and loads nothing."""
    server, models = find_server(source, products)
    return Connection(server, pick(server, models, source.settings().model), source.settings())


def pick(server: ModelServer, models: Sequence[Model], name: str) -> Model:
    if not models and server.kind in _DOWNLOADERS:
        raise Refusal("UNAVAILABLE", f"The model server at {server.url} has no model.\n{advice(server)}")
    # Ollama unloads every idle model, and loads whichever a request names.
    if server.kind == "ollama" and not (name or server.provider.model) and not any(each.loaded for each in models):
        return choosing.best(models, is_on_this_machine=server.is_on_this_machine) or server.pick()
    return server.pick(name)


def advice(server: ModelServer) -> str:
    """Which model to download for this server, and how."""
    product = _DOWNLOADERS.get(server.kind)
    if not (product and server.is_on_this_machine):
        return "Download one there that is trained for tools."
    return f"{_suggested()} Download it with: {_filled(product.download)}"


def is_ready(model: Model) -> bool:
    return model.loaded and model.trained_for_tool_use is not False


def _ask(server: ModelServer) -> list[Model] | Refusal:
    try:
        return server.models()
    except Refusal as refusal:
        return refusal


def _score(answer: list[Model] | Refusal) -> int:
    return bool(answer) + any(map(is_ready, answer)) if isinstance(answer, list) else 0


def _absence(products: Sequence[Product]) -> NoServer:
    elsewhere = f"For a server at another address: {user_command('config', 'set', 'model_url', 'URL')}"
    for product in products:
        if product.is_installed():
            state = f"{product.name} is installed, but its server is not running."
            return NoServer(f"{state} Start it with: {_filled(product.start)}\n{elsewhere}", product)
    ways = [f"  {each.name}, from {each.site}, then: {_filled(each.download)}" for each in products if each.site]
    lines = ["A model server is not installed.", f"{_suggested()} To get it, install one of these:", *ways, elsewhere]
    return NoServer("\n".join(lines))


def _suggested() -> str:
    model, memory = choosing.suggestion(), choosing.memory_bytes() / 2**30
    return f"{model.title} ({model.gigabytes:g} GB) suits this machine's {memory:.0f} GB of memory."


def _filled(command: str) -> str:
    return command.format(model=choosing.suggestion())
