"""Every slash command of our own chats. To add one, write its function and add a row to `_ALL`.

A command that should also work in LM Studio's MCP plugin goes in `slash.COMMANDS`, and is then listed here too.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

from agentic_workspace.apps.chat import own
from agentic_workspace.apps.chat.commands import deciding, handlers, recalling, setup
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.library import Skill
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.slash import slash
from agentic_workspace.apps.slash.command import NOT_LM_STUDIO, TERMINAL, Command, Place

Run = Callable[[Chat, Surface, str], slash.Outcome | None]
"""It takes the rest of the typed line. An `Outcome` is shown to the user and passed on to the model."""
ChatCommand = Command[Run]


class Leave(Exception):
    """The user typed /exit."""


def find(name: str, skills: Mapping[str, Skill]) -> ChatCommand | None:
    """The built-in command that `name` means, unless a skill has taken its place."""
    command = next((each for each in _ALL if name in (each.name, *each.aliases)), None)
    if command and command.yields_to_skill and name[1:] in skills:
        return None
    return command


def described(place: Place, skills: Mapping[str, Skill]) -> dict[str, str]:
    """The help of each command and skill, by name."""
    built_in = {command.name: command.help for command in _offered(place, skills)}
    return built_in | {f"/{skill.name}": skill.description() for skill in _offered_skills(skills)}


def _offered(place: Place, skills: Mapping[str, Skill]) -> list[ChatCommand]:
    return [command for command in _ALL if place in command.where and find(command.name, skills)]


def _offered_skills(skills: Mapping[str, Skill]) -> list[Skill]:
    """Beside /handoff, the built-in /hand-off would only confuse."""
    free = (skill for skill in skills.values() if not find(f"/{skill.name}", skills))
    return [skill for skill in free if (skill.name, skill.origin) != ("hand-off", "built-in")]


def _help(chat: Chat, screen: Surface, rest: str) -> None:
    skills, is_short = chat.extras.skills, not rest
    rows = {}
    for command in _offered(screen.place, skills):
        if command.common or not is_short:
            rows[command.name] = f"{command.help}  {command.usage}".rstrip()
    for skill in _offered_skills(skills):
        if skill.origin != "built-in" or not is_short:
            rows[f"/{skill.name}"] = f"{skill.description()} ({skill.origin} skill)"
    name = f"/{rest.lower().removeprefix('/')}"
    screen.commands({name: rows[name]} if name in rows else rows)
    if is_short:
        screen.note("/help all lists every command.")


def _exit(chat: Chat, screen: Surface, rest: str) -> None:
    raise Leave


def _handoff(chat: Chat, screen: Surface, rest: str) -> slash.Outcome:
    outcome = slash.COMMANDS["/handoff"].run(slash.Typed(rest, chat.session))
    handlers.new(chat, screen, "")
    return outcome._replace(go=True)


def _in_a_chat(command: Command[Any]) -> ChatCommand:
    def run(chat: Chat, screen: Surface, rest: str) -> slash.Outcome:
        typed = slash.Typed(rest, chat.session, chat=chat.log.id, confirm=screen.confirm)
        return cast(slash.Outcome, command.run(typed))

    special: dict[str, Run] = {"/accept": deciding.accept, "/deny": deciding.deny, "/handoff": _handoff}
    return replace(command, run=special.get(command.name, run))


_ALL: tuple[ChatCommand, ...] = (
    *map(_in_a_chat, slash.COMMANDS.values()),
    Command("/diff", "[ID]", "Show what changed in this chat, or one change", handlers.diff, common=True),
    Command(
        "/commit",
        "[MESSAGE]",
        "Commit what is staged, or else all changes",
        own.commit,
        repeatable=False,
        common=True,
        yields_to_skill=True,
    ),
    Command(
        "/model",
        "[PROVIDER] [NAME] [CONTEXT]",
        "List the models, switch, or load one",
        handlers.model,
        NOT_LM_STUDIO,
        common=True,
        aliases=("/models",),
    ),
    Command("/context", "", "Show what fills the model's context", setup.context, common=True, yields_to_skill=True),
    Command("/compact", "", "Shorten the conversation now", handlers.compact, common=True),
    Command("/new", "[NAME]", "Start an empty chat", handlers.new, TERMINAL, common=True, aliases=("/clear",)),
    Command("/resume", "[ID|NAME]", "List the chats, or go on with one", handlers.resume, TERMINAL, common=True),
    Command("/exit", "", "Leave; so does Ctrl-D", _exit, TERMINAL, common=True, aliases=("/quit",)),
    Command("/help", "[all|COMMAND]", "List the commands", _help),
    Command("/rewind", "[N] [--files]", "Take back your last N messages", handlers.rewind, TERMINAL),
    Command("/branch", "[NAME]", "Go on in a copy of this chat", handlers.branch, TERMINAL),
    Command("/name", "[NAME]", "Name this chat", recalling.name, yields_to_skill=True),
    Command("/tasks", "[ID]", "Show the task board", handlers.tasks),
    Command(
        "/jobs",
        "[ID | start COMMAND | stop ID]",
        "List recent commands, show one's output, or run one in the background",
        handlers.jobs_,
        repeatable=False,
    ),
    Command(
        "/sh",
        "COMMAND",
        "Run a command of your own and show the model its output; so does !COMMAND",
        own.sh,
        repeatable=False,
        yields_to_skill=True,
        aliases=("!",),
    ),
    Command("/check", "[COMMAND|off]", "Set a command that must pass in each turn", handlers.check, NOT_LM_STUDIO),
    Command("/supervise", "[on|off]", "Have a reviewer judge each turn", handlers.supervise, NOT_LM_STUDIO),
    Command("/cost", "", "Show the tokens and time that this chat took", handlers.cost),
    Command("/memory", "[FACT]", "Show your memory for all folders, or add to it", handlers.memory),
    Command("/init", "", "Write AGENTS.md from the project", own.init, yields_to_skill=True),
    Command("/recall", "WORDS", "Show the model old results again", recalling.recall, yields_to_skill=True),
    Command("/copy", "", "Copy the last answer", recalling.copy, yields_to_skill=True),
    Command("/status", "", "Show the folder, mode, plan, model and sandbox", setup.status, yields_to_skill=True),
    Command(
        "/config",
        "[KEY [VALUE]]",
        "Show the settings, or change one for this chat",
        setup.config,
        NOT_LM_STUDIO,
        yields_to_skill=True,
    ),
    Command(
        "/effort",
        "[none|low|medium|high|default]",
        "Set how much the model reasons",
        setup.effort,
        NOT_LM_STUDIO,
        yields_to_skill=True,
    ),
    Command(
        "/system",
        "[TEXT|off]",
        "Show the system prompt, or add to it",
        setup.system,
        NOT_LM_STUDIO,
        yields_to_skill=True,
    ),
    Command("/tools", "", "List what the model can call", setup.tools, yields_to_skill=True),
    Command("/mcp", "", "List the other MCP servers", setup.mcp, yields_to_skill=True),
    Command("/unload", "[NAME]", "Free the model's memory", setup.unload, NOT_LM_STUDIO, yields_to_skill=True),
    Command("/doctor", "", "Check the set-up", handlers.doctor_),
)
