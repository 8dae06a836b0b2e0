"""Connects a chat to a model, asking the user before it starts a server or loads anything."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol, runtime_checkable

from agentic_workspace.apps.setup import choosing, lmstudio, servers
from agentic_workspace.apps.setup.servers import PRODUCTS, NoServer, Product
from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.layers import MODEL_KEYS
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Connection, Model, ModelServer
from agentic_workspace.llm.models import COMFORTABLE_CONTEXT, SMALLEST_CONTEXT

START_SECONDS = 60
MAX_CHOICES = 9


class User(Protocol):
    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...
    def confirm(self, question: str) -> bool:
        """False when nobody is there to ask."""


@runtime_checkable
class Chooser(Protocol):
    def choose(self, question: str, options: Sequence[str]) -> str: ...


def connect(source: Source, user: User, products: Sequence[Product] = PRODUCTS) -> Connection:
    try:
        server, models = servers.find_server(source, products)
    except NoServer as absent:
        if not _start_lmstudio(absent.installed, source, user):
            raise
        server, models = servers.find_server(source, products)
    name = source.settings().model
    is_settled = name or server.provider.model or server.kind == "lmstudio-plugin"
    if not is_settled and (name := _chosen(server, models, user)):
        source.flags["model"] = name  # Sub-agents follow.
    return _checked(Connection(server, servers.pick(server, models, name), source.settings()), user)


def _chosen(server: ModelServer, models: Sequence[Model], user: User) -> str:
    """The model that the user picks, where the server has none ready or does not say which is. It may be none."""
    if server.kind == "other" and len(models) > 1 and isinstance(user, Chooser):
        return user.choose("Which model is running on the server?", [each.id for each in models[:MAX_CHOICES]])
    if not models or any(map(servers.is_ready, models)):
        return ""
    best = choosing.best(models, is_on_this_machine=server.is_on_this_machine)
    if not best:
        user.note(f"No model on this server is trained for tools and fits in memory. {servers.advice(server)}")
        return ""
    if not user.confirm(f"No tool-trained model is loaded. Load {label(best)}?"):
        return ""
    if server.kind == "lmstudio":
        load(server, best.id, _comfortable(best), user)
    return best.id


def switch(source: Source, name: str, context: int, user: User) -> Connection:
    server, _ = servers.find_server(source)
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


def _start_lmstudio(product: Product | None, source: Source, user: User) -> bool:
    """The other servers would have to stay in a terminal of their own."""
    lms = lmstudio.find_lms(source.root()) if product and product.program == "lms" else None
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
        user.warn(f"{model.id} is not trained for tools, so it can only follow guided steps.")
    if connection.context < SMALLEST_CONTEXT and not connection.settings.context_tokens:
        small, more = f"{model.id} has only {connection.context:,} tokens of context.", _comfortable(model)
        can_grow = offer and server.kind == "lmstudio" and more > connection.context
        if can_grow and user.confirm(f"{small} Reload it with {more:,}?"):
            connection.model = load(server, model.id, more, user)
        else:
            user.warn(f"{small} Load it with {SMALLEST_CONTEXT:,} or more.")
    return connection


def _comfortable(model: Model) -> int:
    return min(model.max_context or COMFORTABLE_CONTEXT, COMFORTABLE_CONTEXT)
