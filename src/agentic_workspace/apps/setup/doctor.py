"""Finds what is wrong with the folder, the settings, each part and the attached clients. It changes nothing."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentic_workspace import __version__
from agentic_workspace.apps.setup import launch, lmstudio, servers
from agentic_workspace.apps.setup.configs import ConfigFile
from agentic_workspace.apps.setup.known import CLIENTS, Client
from agentic_workspace.base.settings import Settings, Source, home, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.display import without_login
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Finding, Refusal, io_refusal, to_a_person, user_command
from agentic_workspace.features.browser import health as browser_health
from agentic_workspace.features.commands.checks import health as checks_health
from agentic_workspace.features.git import health as git_health
from agentic_workspace.features.navigation import health as navigation_health
from agentic_workspace.llm import health as llm_health
from agentic_workspace.spawn import health as spawn_health
from agentic_workspace.store import health as store_health

ALWAYS_SHOWN = ("version", "folder", llm_health.SUBJECT, "context", *(client.name for client in CLIENTS))


def findings(
    source: Source, connect: bool = False, products: Sequence[servers.Product] = servers.PRODUCTS
) -> list[Finding]:
    """Worded for a person. `connect` also starts each attached entry."""
    found = _findings(source, connect, products)
    return [each._replace(text=to_a_person(each.text), cure=to_a_person(each.cure)) for each in found]


def essentials(found: Sequence[Finding]) -> list[Finding]:
    """What needs attention, and the few facts that tell the user which set-up was checked."""
    return [each for each in found if each.level != "ok" or each.subject in ALWAYS_SHOWN]


def verdict(found: Sequence[Finding]) -> str:
    if problems := sum(each.level == "problem" for each in found):
        return f"{count(problems, 'problem')}."
    if any(each.subject == llm_health.SUBJECT and each.level == "ok" for each in found):
        return "No problems."
    return "No model answers here, so only a client that brings its own model can work."


def _findings(source: Source, connect: bool, products: Sequence[servers.Product]) -> list[Finding]:
    python = ".".join(map(str, sys.version_info[:3]))
    found = [Finding("version", "ok", f"agentic-workspace {__version__} on Python {python} ({sys.platform}).")]
    try:
        settings = source.settings()
    except Refusal as refusal:
        cure = f"Edit {home.config_file()}, or run: {user_command('config', 'unset', 'KEY')}"
        found.append(Finding("settings", "problem", refusal.message, cure))
        settings, is_readable = Settings(), False
    else:
        found += _settings(source)
        is_readable = True
    try:
        root = source.folder or source.root()
    except Refusal as refusal:
        return [*found, Finding("folder", "problem", refusal.message, user_command("use", "FOLDER"))]
    found += _folder(root)
    parts = {"store": store_health, "commands": spawn_health, "git": git_health, "browser": browser_health}
    parts |= {"code": navigation_health, "tests": checks_health}
    for subject, part in parts.items():
        found += _checked(subject, partial(part.findings, root, settings))
    attached = [each for client in CLIENTS for each in _checked(client.name, partial(_client, client, root, connect))]
    if is_readable:  # Otherwise we do not know which server the user means.
        found += _model(source, products, has_client=any(each.level == "ok" for each in attached))
    return found + attached


def _model(source: Source, products: Sequence[servers.Product], has_client: bool) -> list[Finding]:
    try:
        return llm_health.findings(servers.find_model(source, products))
    except servers.NoServer as absent:
        # An attached client may bring its own model, and LM Studio's chat needs no server.
        return [Finding(llm_health.SUBJECT, "note" if has_client else "problem", absent.message)]
    except Refusal as refusal:
        return [Finding(llm_health.SUBJECT, "problem", refusal.message)]


def folder_to_check(here: Path) -> Path:
    """The home folder is where a terminal opens, and no project. From there it is the one that a client was given."""
    if not _holds_home(here):
        return here
    given = []
    for client in CLIENTS:
        with suppress(Refusal, OSError):
            if not client.in_project and (started := client.launch(ConfigFile(client, here).entry)):
                given.append(_served(started) or Source().settings().workspace)
    return next((existing_folder(each) for each in given if os.path.isdir(os.path.expanduser(each))), here)


def _holds_home(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)


def _checked(subject: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """One check that fails must not hide the others."""
    try:
        return list(check())
    except (Refusal, OSError) as error:
        return [Finding(subject, "problem", io_refusal(error).message)]


def _settings(source: Source) -> Iterator[Finding]:
    settings, origins, _ = source.load()
    shown = [key for key, origin in origins.items() if origin != "default" or key == "permission_mode"]
    rest = count(len(origins) - len(shown), "other setting")
    yield Finding("settings", "ok", f"From {home.config_file()}. Besides these, {rest} have their default:")
    for key in shown:
        # The tables of other servers may hold their tokens.
        value = tuple(value) if isinstance(value := getattr(settings, key), dict) else value
        # People paste this report into bug reports.
        spelled = re.sub(r"//[^/\s]*@", "//", without_login(values.spell(value)))
        text = f"{key} = {clip(spelled, 200)} ({origins[key]})"
        if origins[key] == "environment":
            cure = user_command("config", "set", key, "VALUE")
            yield Finding("settings", "note", f"{text}. A client does not see this shell's variables.", cure)
        else:
            yield Finding("settings", "ok", text)
    if settings.workspace and not os.path.isdir(os.path.expanduser(settings.workspace)):
        text = f"Chat apps work on {settings.workspace}, which does not exist."
        yield Finding("settings", "problem", text, user_command("use", "FOLDER"))


def _folder(root: Path) -> Iterator[Finding]:
    if not os.access(root, os.R_OK | os.W_OK | os.X_OK):
        yield Finding("folder", "problem", f"{root} cannot be read and written.", "Change its owner or permissions.")
    elif _holds_home(root):
        text = f"{root} holds all your files, and the model can read them."
        yield Finding("folder", "note", text, f"Name one project: {user_command('doctor', folder=Path('FOLDER'))}")
    elif Path(sys.prefix).resolve().is_relative_to(root):
        text = f"This program is installed inside {root}, so an approved edit can change the program itself."
        yield Finding("folder", "note", text, "Install it elsewhere with pipx or `uv tool`, and attach again.")
    else:
        yield Finding("folder", "ok", str(root))


def _client(client: Client, root: Path, connect: bool) -> Iterator[Finding]:
    again = user_command("attach", client.name, str(root))
    try:
        config = ConfigFile(client, root)
    except Refusal as refusal:
        # It may never have been attached, so it is not our problem yet.
        yield Finding(client.name, "note", refusal.message, f"Then: {again}")
        return
    if config.entry is None:
        return
    if not (started := client.launch(config.entry)):
        yield Finding(client.name, "note", f"The entry in {config.path} starts no program; it may be for HTTP.", again)
    elif fault := _fault(started):
        yield Finding(client.name, "problem", f"The entry in {config.path} {fault}.", again)
    else:
        yield _working(client, config.path, started, root, connect)
        if client.name == "lmstudio" and (notice := lmstudio.bionic_notice()):
            yield Finding(client.name, "note", notice)
        if client.name == "lmstudio" and not lmstudio.installed_marker().exists():
            cure = f"With LM Studio running: {again}  Or decide on a page: {user_command('review')}"
            yield Finding(client.name, "note", "The plugin for /accept in the chat was not installed.", cure)
        elif client.name == "lmstudio" and not lmstudio.installed_marker(lmstudio.AGENT_PLUGIN).exists():
            text = "The agent plugin, which helps a small model most, was not installed."
            yield Finding(client.name, "note", text, f"With LM Studio running: {again}")


def _fault(started: launch.Launch) -> str:
    program, expected = started.argv[0], launch.ours().env
    if not os.path.isabs(program) or not os.path.isfile(program):
        return f"starts {clip(program, 200)}, which is not the whole path of a program that exists"
    if (folder := _served(started)) and not os.path.isdir(folder):
        return f"serves {clip(folder, 200)}, which does not exist"
    if differing := [name for name in launch.HOME_VARIABLES if started.env.get(name) != expected.get(name)]:
        return f"has another {differing[0]} than this shell, so what you accept here does not count there"
    return ""


def _working(client: Client, path: Path, started: launch.Launch, root: Path, connect: bool) -> Finding:
    folder, own = _served(started), launch.ours("serve")
    text = f"Attached in {path}; it {f'serves {folder}' if folder else 'follows the workspace setting'}."
    if started.argv[: len(own.argv)] != own.argv:
        cure = user_command("attach", client.name, folder or str(root))
        return Finding(client.name, "note", f"{text} It starts another copy: {clip(started.argv[0], 200)}", cure)
    if connect:
        # Built afresh: an entry in the project may have come with a clone, and its flags and variables with it.
        tools = launch.list_tools(launch.ours("serve", *([os.path.abspath(folder)] if folder else [])))
        text += f" It starts and lists {count(len(tools), 'tool')}."
    return Finding(client.name, "ok", text)


def _served(started: launch.Launch) -> str:
    after = started.argv[started.argv.index("serve") + 1 :] if "serve" in started.argv else []
    return after[0] if after and not after[0].startswith("-") else ""
