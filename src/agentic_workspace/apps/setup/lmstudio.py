"""What LM Studio needs beyond its entry: the install link, and the two plugins."""

import base64
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from agentic_workspace.apps.setup import launch, panel
from agentic_workspace.apps.setup.known import lmstudio_home
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.display import without_escapes
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal, user_command
from agentic_workspace.spawn import programs, running

PLUGIN = Path(__file__).with_name("plugin")
AGENT_PLUGIN = Path(__file__).with_name("agent_plugin")
"""Its files are laid over a copy of the other's."""
COMMANDS = {PLUGIN: "slash", AGENT_PLUGIN: "turn"}
INSTALL_SECONDS = 120


def install_link(entry: Mapping[str, object]) -> str:
    config = base64.b64encode(json.dumps(entry, separators=(",", ":")).encode())
    return f"lmstudio://add_mcp?name={home.APP}&config={quote(config, safe='')}"


def bionic_notice() -> str:
    """Bionic is another app by LM Studio's makers. It shares the home folder, but not `mcp.json`."""
    if not (lmstudio_home() / "apps" / "bionic").is_dir():
        return ""
    cure = user_command("attach", "lmstudio", "--print")
    return f"Bionic keeps its own list of MCP servers, and will not show this one. To add it there by hand, see: {cure}"


def plugin_folder(plugin: Path = PLUGIN) -> Path:
    """Beside the key: whoever can change the plugin can approve."""
    return home.state_dir() / f"lmstudio-{plugin.name.replace('_', '-')}"


def installed_marker(plugin: Path = PLUGIN) -> Path:
    return plugin_folder(plugin).with_suffix(".installed")


def copy_plugin(plugin: Path, folder: Path) -> None:
    """As the Hub would have it."""
    for layer in dict.fromkeys((PLUGIN, plugin)):
        for source in filter(Path.is_file, layer.rglob("*")):
            (target := folder / source.relative_to(layer)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    if plugin == AGENT_PLUGIN:
        (folder / "src" / "panel.json").write_text(json.dumps(panel.fields(), indent=2), encoding="ascii")


def write_plugin(plugin: Path = PLUGIN) -> Path:
    """A copy of the plugin that knows where this program is."""
    home.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    copy_plugin(plugin, folder := plugin_folder(plugin))
    start = launch.ours(COMMANDS[plugin])
    (folder / "src" / "launch.json").write_text(json.dumps(start._asdict(), indent=2), encoding="ascii")
    return folder


def find_lms(root: Path) -> str | None:
    return programs.find("lms", [str(lmstudio_home() / "bin")]) or programs.own_program("lms", root)


def install_plugin(root: Path, plugin: Path = PLUGIN) -> None:
    """Refuses with the reason when it cannot."""
    try:
        folder = write_plugin(plugin)
        if not (lms := find_lms(root)):
            raise Refusal("UNAVAILABLE", "LM Studio's `lms` program was not found. Start LM Studio once to get it.")
        done = running.run([lms, "dev", "--install", "--yes"], cwd=folder, env=os.environ, timeout=INSTALL_SECONDS)
    except OSError as error:
        raise io_refusal(error) from None
    if done.timed_out:
        raise Refusal("TIMEOUT", f"`lms dev --install` took over {INSTALL_SECONDS} seconds. Is LM Studio running?")
    if done.exit_code:
        said = without_escapes((done.stdout + done.stderr).decode("utf-8", "replace"))
        raise Refusal("UNAVAILABLE", f"`lms dev --install` failed: {clip(said[-400:], 400) or 'it gave no reason'}")
    installed_marker(plugin).touch()
