"""One language server on one folder: what it has been shown, and the questions that we put to it."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.navigation.kinds import Absent, Kind, Missing
from agentic_workspace.features.navigation.process import Process
from agentic_workspace.features.navigation.sources import Source
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import programs, sandbox
from agentic_workspace.spawn.environment import environment

KEPT_OPEN = 50
ERROR = 1
CREATED, CHANGED, DELETED = 1, 2, 3
TSSERVER = "typescript.tsserverRequest"
_CAPABILITIES = {
    "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}},
    "textDocument": {"diagnostic": {}, "publishDiagnostics": {"versionSupport": True}},
    "experimental": {"serverStatusNotification": True},
}
Location = dict[str, Any]


class Problem(NamedTuple):
    name: str
    line: int
    message: str


class Server:
    """Its caller holds `lock`, and has called `refresh`."""

    def __init__(self, kind: Kind, argv: Sequence[str], root: Path, settings: Settings) -> None:
        self.kind, self.root = kind, root
        self.lock, self.used = threading.Lock(), time.monotonic()
        self._able: dict[str, Any] | None = None
        self._stamps: dict[str, tuple[int, int, int]] | None = None
        self._open: dict[str, tuple[str, int]] = {}
        """Each file's text as it was shown, and its version."""
        self._version = 0
        self._published: dict[int, list[dict[str, Any]]] = {}
        self._arrived: dict[int, threading.Event] = defaultdict(threading.Event)
        self._loaded = threading.Event()
        self.warning = ""
        """Why it has loaded only a part of the project, if it says so."""
        handlers = {
            "client/registerCapability": lambda params: None,
            "workspace/configuration": lambda params: [None] * len(params["items"]),
            "textDocument/publishDiagnostics": self._on_published,
            "experimental/serverStatus": self._on_status,
        }
        argv, env = _confined(argv, root, settings)
        self.process = Process(kind.title, argv, str(root), env, handlers)
        opening = {
            "processId": None,  # Ours means nothing inside the sandbox.
            "rootUri": root.as_uri(),
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": kind.options,
        }
        self._starting = self.process.send("initialize", opening)

    def refresh(self, workspace: Workspace, call: Call) -> None:
        """Tells it of all that has changed on disk. Not every server watches, and a watcher may be late."""
        stamps = self._scan(workspace, call)
        if self._able is None:
            answer = self._first_answer(call)
            self._able = answer["capabilities"]
            self.process.notify("initialized", {})
            if answer.get("serverInfo", {}).get("name") != "rust-analyzer":
                self._loaded.set()  # The others answer only once they have loaded.
        known, self._stamps = stamps if self._stamps is None else self._stamps, stamps
        changes = {name: CHANGED if name in known else CREATED for name in stamps if stamps[name] != known.get(name)}
        changes |= dict.fromkeys(known.keys() - stamps.keys(), DELETED)
        stale = [name for name in self._open if name in changes or name not in stamps]
        self.close([*stale, *list(self._open)[:-KEPT_OPEN]])
        if changes:
            events = [{"uri": self._uri(name), "type": change} for name, change in changes.items()]
            self.process.notify("workspace/didChangeWatchedFiles", {"changes": events})
        self.process.wait(self._loaded, call)

    def show(self, sources: Iterable[Source]) -> None:
        for source in sources:
            if (shown := self._open.pop(source.name, None)) and shown[0] == source.text:
                self._open[source.name] = shown
                continue
            self._version += 1
            self._open[source.name] = source.text, self._version
            document, whole = {"uri": self._uri(source.name), "version": self._version}, sendable(source.text)
            if shown:
                change = {"textDocument": document, "contentChanges": [{"text": whole}]}
                self.process.notify("textDocument/didChange", change)
            else:
                document |= {"languageId": self.kind.languages[language_of(source.name) or ""], "text": whole}
                self.process.notify("textDocument/didOpen", {"textDocument": document})

    def close(self, names: Iterable[str]) -> None:
        for name in names:
            if shown := self._open.pop(name, None):
                self._published.pop(shown[1], None)
                self._arrived.pop(shown[1], None)
                self.process.notify("textDocument/didClose", {"textDocument": {"uri": self._uri(name)}})

    def study(self, sources: Sequence[Source], call: Call) -> None:
        """Shows them, and waits until each has been parsed."""
        self.show(sources)
        if self.kind.needs_opening:
            for source in sources:
                self.process.ask("textDocument/documentSymbol", self._document(source), call)

    def locations(self, question: str, source: Source, offset: int, call: Call) -> list[Location]:
        """`question` is `definition`, `declaration`, `implementation` or `references`."""
        if not (self._able or {}).get(f"{question}Provider"):
            return []
        if question == "references":
            self._require_whole_project()
        context = {"context": {"includeDeclaration": False}} if question == "references" else {}
        found = self._about(question, source, offset, call, **context) or []
        return [found] if isinstance(found, dict) else found

    def renaming(self, source: Source, offset: int, new: str, call: Call) -> dict[str, list[dict[str, Any]]]:
        """The edits, by each file's URI."""
        self._require_whole_project()
        try:
            found = self._about("rename", source, offset, call, newName=new) or {}
        except Absent:
            if not (interface := self._interface_of(source, offset, call)):
                raise
            found = self.process.ask("textDocument/rename", interface | {"newName": new}, call) or {}
        edits: dict[str, list[dict[str, Any]]] = dict(found.get("changes") or {})
        for change in found.get("documentChanges") or ():
            if "textDocument" not in change:
                raise Absent("This rename would also move a file. Move it, and use replace for the imports.")
            edits.setdefault(change["textDocument"]["uri"], []).extend(change["edits"])
        return edits

    def problems(self, sources: Sequence[Source], call: Call) -> list[Problem]:
        """Errors only. The sources are shown as they are given, whatever is on disk."""
        able = self._able or {}
        has_tsserver = TSSERVER in able.get("executeCommandProvider", {}).get("commands", ())
        if not (has_tsserver or able.get("diagnosticProvider")):
            self.close([source.name for source in sources])  # Only a new version is sure to be reported on.
        self.show(sources)
        ask = self._from_tsserver if has_tsserver else self._pulled if able.get("diagnosticProvider") else self._pushed
        return [
            Problem(source.name, source.line_at(source.offset(each["range"]["start"])), each["message"])
            for source in sources
            for each in ask(source, call)
            if each.get("severity", ERROR) == ERROR
        ]

    def _first_answer(self, call: Call) -> Any:
        """One that ends before it is missing: rustup, for one, has a stub for a server that is not installed."""
        try:
            return self.process.answer(self._starting, call)
        except Absent as why:
            if self.process.ended.is_set():
                raise Missing(str(why)) from None
            raise

    def _interface_of(self, source: Source, offset: int, call: Call) -> dict[str, Any] | None:
        """The place of the project's interface method that this method implements."""
        found = self.locations("implementation", source, offset, call) if self.kind.renames_from_interface else []
        own = [each for each in found if each["uri"].startswith(f"{self.root.as_uri()}/")]
        return {"textDocument": {"uri": own[0]["uri"]}, "position": own[0]["range"]["start"]} if own else None

    def _require_whole_project(self) -> None:
        """A server that has loaded a part would find some uses, and give no sign of the others."""
        if self.warning:
            raise Absent(self.warning)

    def _on_status(self, status: dict[str, Any]) -> None:
        cause = clip(str(status.get("message", "")), 200)
        is_well = status.get("health", "ok") == "ok"
        self.warning = "" if is_well else f"The language server for {self.kind.title} did not load fully: {cause}"
        if status["quiescent"]:
            self._loaded.set()
        else:
            self._loaded.clear()

    def _pulled(self, source: Source, call: Call) -> list[dict[str, Any]]:
        return list(self.process.ask("textDocument/diagnostic", self._document(source), call).get("items") or ())

    def _pushed(self, source: Source, call: Call) -> list[dict[str, Any]]:
        self.process.wait(self._arrived[version := self._open[source.name][1]], call)
        return self._published[version]

    def _from_tsserver(self, source: Source, call: Call) -> list[dict[str, Any]]:
        """typescript-language-server publishes errors in parts, and never says that it has finished."""
        found = []
        for request in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            order = {"command": TSSERVER, "arguments": [request, {"file": self._uri(source.name)}]}
            for each in self.process.ask("workspace/executeCommand", order, call).get("body") or ():
                start = {"line": each["start"]["line"] - 1, "character": 0}
                if each["category"] == "error":
                    found.append({"range": {"start": start}, "message": each["text"]})
        return found

    def _on_published(self, params: dict[str, Any]) -> None:
        if any(version == params.get("version") for _, version in list(self._open.values())):
            self._published[params["version"]] = params["diagnostics"]
            self._arrived[params["version"]].set()

    def _about(self, question: str, source: Source, offset: int, call: Call, **more: object) -> Any:
        self.show([source])
        params = self._document(source) | {"position": source.position(offset), **more}
        return self.process.ask(f"textDocument/{question}", params, call)

    def _document(self, source: Source) -> dict[str, Any]:
        return {"textDocument": {"uri": self._uri(source.name)}}

    def _uri(self, name: str) -> str:
        return (self.root / name).as_uri()

    def _scan(self, workspace: Workspace, call: Call) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        for name, entry in walk(workspace):
            if language_of(name) in self.kind.languages or entry.name in self.kind.settings_files:
                if not call.remaining():
                    raise Absent("The project has too many files to look over in time.")
                try:
                    status = entry.stat()
                except OSError:
                    continue
                stamps[name] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return stamps


def _confined(argv: Sequence[str], root: Path, settings: Settings) -> tuple[Sequence[str], dict[str, str]]:
    confinement = sandbox.for_looking(root, settings, [Path(os.path.realpath(argv[0])).parent, Path(argv[0]).parent])
    env = environment(root, replace(settings, inherit_environment=False), project=bool(confinement))
    if python := programs.virtualenv(root, root):
        env["VIRTUAL_ENV"] = str(python)  # ty reads its packages, and starts nothing of it.
    return (confinement.wrap(argv, root), env | dict(confinement.env)) if confinement else (argv, env)
