"""The settings in the LM Studio agent plugin's panel. Their choices, limits and help come from the schema."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from agentic_workspace.base.settings import Settings, values

LABELS = {
    "commands_enabled": "Tools: commands",
    "vcs_enabled": "Tools: git",
    "research_enabled": "Tools: web research",
    "browser_enabled": "Tools: browser",
    "tasks_enabled": "Tools: task boards",
    "agents_enabled": "Tools: sub-agents",
    "allowed_executables": "More allowed programs",
    "protected_patterns": "More protected paths",
    "max_command_seconds": "Limit: seconds for a command",
    "max_output_tokens": "Limit: tokens in a reply",
    "max_result_chars": "Limit: characters in a result",
    "guided": "Guided work",
    "guided_attempts": "Guided work: attempts",
}


def fields() -> list[dict[str, Any]]:
    """For the plugin's `panel.json`. A field without `choices` takes text. Left alone, each follows the config."""
    return [{"key": key, "label": label, "help": _help(key), "choices": _choices(key)} for key, label in LABELS.items()]


def flags(typed: Mapping[str, str], configured: Settings) -> dict[str, Any]:
    """A list adds to the config's, since replacing it would quietly take the protection off `.env`."""
    found: dict[str, Any] = {}
    for key in LABELS:
        if text := typed.get(key, "").strip():
            value = values.parse(key, text, "this plugin's settings")
            found[key] = (*getattr(configured, key), *value) if isinstance(value, tuple) else value
    return found


def _choices(key: str) -> list[str]:
    kind = values.FIELDS[key].type
    if kind is bool:
        return ["on", "off"]
    return list(get_args(kind)) if get_origin(kind) is Literal else []


def _help(key: str) -> str:
    field = values.FIELDS[key]
    text = str(field.metadata["description"])
    if get_origin(field.type) is tuple:
        return f"{text} Separate them with commas. They are added to those in your config."
    if within := field.metadata["range"]:
        return f"{text} From {within[0]:,} to {within[1]:,}. Empty: as in your config."
    return text
