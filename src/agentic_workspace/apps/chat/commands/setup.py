"""The commands that show or change how this chat is set up."""

import json
from collections import Counter
from typing import Any

from agentic_workspace.agent import shelf
from agentic_workspace.apps.chat import models
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.slash.slash import MODES
from agentic_workspace.base.settings import Mode, values
from agentic_workspace.base.texts.display import without_login, without_passwords
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.llm import tokens
from agentic_workspace.spawn import sandbox

_ELSEWHERE = {"workspace": "/workspace", "model": "/model", "provider": "/model", "permission_mode": "/mode"}
_CONTEXT_PARTS = {"user": "Your messages", "model": "Replies", "tool": "Tool results"}
_MODES: tuple[tuple[Mode, bool], ...] = (("plan", False), ("manual", False), ("manual", True), ("auto", False))


def mode_name(chat: Chat) -> str:
    settings = chat.settings
    return (
        "accept edits" if settings.permission_mode == "manual" and settings.accept_edits else settings.permission_mode
    )


def next_mode(chat: Chat) -> None:
    """It holds from the next call, even in the middle of a turn."""
    mode = chat.settings.permission_mode
    now = _MODES.index((mode, mode_name(chat) != mode))
    mode, accepts = _MODES[(now + 1) % len(_MODES)]
    chat.source.flags = chat.source.flags | {"permission_mode": mode, "accept_edits": accepts}
    chat.pending_notes[:] = [note for note in chat.pending_notes if note != chat.mode_note]
    chat.mode_note = f"The user set the mode to {mode}. {'Commands wait for approval.' if accepts else MODES[mode]}"
    chat.pending_notes.append(chat.mode_note)


def status(chat: Chat, screen: Surface, rest: str) -> None:
    plan, model, root = chat.approvals.plan_in_force(), chat.speaking(), chat.source.root()
    obstacle = sandbox.obstacle(root, chat.settings)
    rows = {
        "Folder": str(root),
        "Chat": f"{chat.log.id} {chat.log.name()}" if chat.log.id else "not begun",
        "Mode": mode_name(chat),
        "Plan": f"{plan.id}: {plan.title}" if plan else "none in force",
        "Pending": "; ".join(f"{each.id}: {each.title}" for each in chat.approvals.pending()) or "nothing",
        "Model": f"{models.label(model.model)} at {model.server.url}" if model else "not connected",
        "Context": f"{chat.context_used():,} of {model.context:,} tokens" if model else "unknown",
        "Sandbox": f"none, since {obstacle}" if obstacle else sandbox.NAME,
    }
    screen.say("\n".join(f"{name:<9}{clip(text, 300)}" for name, text in rows.items()))


def context(chat: Chat, screen: Surface, rest: str) -> None:
    """The parts are our estimates, scaled to the total that the loop has learned from the server's counts."""
    loop = chat.loop()
    parts = Counter({"Instructions": tokens.estimate(loop.conversation.system)})
    parts["Tool list"] = tokens.estimate(json.dumps(shelf.listing(chat.toolbox.listing(), loop.conversation.messages)))
    for message in loop.conversation.messages:
        text = message.text + "".join(call.arguments for call in message.calls)
        parts[_CONTEXT_PARTS.get(message.origin, "Notes and overview")] += tokens.estimate(text)
    used, size = chat.context_used(), loop.model.context
    rows = [f"{name:<20}{estimate * used // parts.total():>9,}" for name, estimate in parts.most_common()]
    screen.say("\n".join([f"About {used:,} of {size:,} tokens are in use ({used / size:.0%}).", *rows]))
    screen.note("/compact shortens the conversation. That also happens by itself before the context is full.")


def config(chat: Chat, screen: Surface, rest: str) -> None:
    word, _, value = rest.replace("=", " ", 1).partition(" ") if "=" in rest.partition(" ")[0] else rest.partition(" ")
    if not word:
        settings, origins, _ = chat.source.load()
        changed = (key for key, origin in origins.items() if origin != "default")
        rows = [f"{key} = {_spelled(getattr(settings, key))}  ({origins[key]})" for key in changed]
        return screen.say("\n".join([*rows, "All else is as by default. /config KEY VALUE changes one for this chat."]))
    key = values.known_key(word)
    if value.strip():
        _set(chat, key, value.strip())
        screen.note(f"To keep it: {user_command('config', 'set', key, value.strip())}")
    return screen.say(f"{key} = {_spelled(getattr(chat.settings, key))}")


def effort(chat: Chat, screen: Surface, rest: str) -> None:
    if rest:
        _set(chat, "reasoning_effort", "none" if rest == "off" else rest)
        # Most local models have no levels, only a switch.
        _set(chat, "thinking", {"default": "auto", "none": "off"}.get(chat.settings.reasoning_effort, "on"))
    screen.say(f"The effort is {chat.settings.reasoning_effort}. /effort takes none, low, medium, high or default.")


def system(chat: Chat, screen: Surface, rest: str) -> None:
    if not rest:
        return screen.say(chat.loop().conversation.system)
    chat.system = "" if rest == "off" else rest
    chat.rebrief()
    return screen.say("That is added to the system prompt." if chat.system else "Your addition is removed.")


def tools(chat: Chat, screen: Surface, rest: str) -> None:
    def does(tool: dict[str, Any]) -> str:
        actions = tool["inputSchema"].get("properties", {}).get("action", {}).get("enum", ())
        return ", ".join(map(str, actions)) or clip(str(tool.get("description", "")), 200)

    screen.say("\n".join(f"{tool['name']}: {does(tool)}" for tool in chat.toolbox.listing()))


def mcp(chat: Chat, screen: Surface, rest: str) -> None:
    if not (servers := chat.extras.servers):
        return screen.say(
            "No other MCP server is attached. Add one with --mcp, or as [mcp_servers.NAME] in the config."
        )
    offered: dict[str, list[str]] = {}
    for offer in servers.offers.values():
        offered.setdefault(offer.server, []).append(offer.tool)
    rows = [f"{name}, {count(len(names), 'tool')}: {', '.join(names)}" for name, names in offered.items()]
    return screen.say("\n".join([*rows, *servers.warnings]))


def unload(chat: Chat, screen: Surface, rest: str) -> None:
    model = chat.model_named("")
    gone = model.server.unload(rest or model.model.id)
    if gone.id == model.model.id:
        chat.connection = None
        chat.rebrief()
    screen.say(f"Unloaded {gone.id}.")


def _set(chat: Chat, key: str, value: str) -> None:
    if key in _ELSEWHERE:
        raise Refusal("INVALID_INPUT", f"{key} has a command of its own: {_ELSEWHERE[key]}")
    chat.source.flags[key] = values.parse(key, value)
    if key == "model_url":
        chat.connection = None
        chat.rebrief()


def _spelled(value: object) -> str:
    """A table may hold a token, and an address a password."""
    if isinstance(value, dict):
        return ", ".join(value)
    return without_passwords(without_login(values.spell(value)))
