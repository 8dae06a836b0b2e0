"""The commands that only our own chat has. Each takes the chat, the screen and the rest of the typed line."""

import re
from itertools import islice

from agentic_workspace.agent.log import LogLine
from agentic_workspace.apps.chat import briefing, goals, lines, log, models, own, texts, transcript
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.interrupts import stoppable
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.setup import servers
from agentic_workspace.base.texts.display import visible
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.features.boards import storage
from agentic_workspace.features.commands import jobs
from agentic_workspace.store import transactions

LISTED = 15
RECAP_MESSAGES = 100


def diff(chat: Chat, screen: Surface, rest: str) -> None:
    turns = chat.log.turns()
    if rest.startswith(("plan_", "approval_")):
        return screen.diff(chat.approvals.get(rest).preview)
    if rest:
        return screen.diff(transactions.diff(chat.store, rest, chat.workspace.is_secret))
    if changed := turns and chat.changed_since(turns[0].number):
        return screen.diff(changed)
    screen.say("No file has changed since this chat began.")


def tasks(chat: Chat, screen: Surface, rest: str) -> None:
    if not rest and not storage.recent(chat.store, 1):
        return screen.say("There is no task board yet.")
    screen.board(storage.get(chat.store, rest))


def jobs_(chat: Chat, screen: Surface, rest: str) -> None:
    verb, _, after = rest.partition(" ")
    if verb in ("start", "stop"):
        return own.job(chat, screen, verb, after.strip())
    if rest:
        return screen.say(jobs.tail(chat.store, rest, 4000).rstrip() or "It has printed nothing.")
    screen.say("\n".join(job.line() for job in jobs.recent(chat.store, LISTED)) or "There are no jobs yet.")


def model(chat: Chat, screen: Surface, rest: str) -> None:
    current = chat.connection.model.id if chat.connection else ""
    if not rest:
        server, found = servers.find_server(chat.source)
        rows = (f"{'*' if each.id == current else ' '} {models.label(each)}" for each in found)
        screen.say("\n".join([f"{count(len(found), 'model')} at {server.url}", *rows]))
        if providers := _providers(chat):
            screen.note(f"/model PROVIDER, or /model PROVIDER NAME, goes to one of: {', '.join(providers)}.")
        return screen.note("/model NAME switches; /model NAME 16k loads it at that context.")
    size = re.search(r"(?:^|\s)(\d[\d,]{0,10})(k?)$", rest, re.IGNORECASE)
    context = int(size[1].replace(",", "")) * (1024 if size[2] else 1) if size else 0
    if size and context < 1024:
        raise Refusal("INVALID_INPUT", f"A context is in tokens, such as 16384 or 16k, not {size[0].strip()}.")
    name = rest[: size.start()] if size else rest
    first, _, after = name.partition(" ")
    if first in (choices := _providers(chat)):
        chat.use(models.switch_provider(chat.source, choices[first], after.strip(), context, screen))
    else:
        chat.use(models.switch(chat.source, name or current, context, screen))
    screen.say(f"Using {models.label(chat.model_named('').model)}.")


def _providers(chat: Chat) -> dict[str, str]:
    """By the word that `/model` takes. `default` leads back to `model_url`."""
    named = {name: name for name in chat.settings.providers}
    return {"default": ""} | named if named else {}


def check(chat: Chat, screen: Surface, rest: str) -> None:
    if rest and rest != "off":
        goals.vet_check(chat, rest)
    chat.requirements.check = "" if rest == "off" else rest or chat.requirements.check
    screen.say(
        f"`{chat.requirements.check}` must pass at the end of each turn."
        if chat.requirements.check
        else "There is no check."
    )


def supervise(chat: Chat, screen: Surface, rest: str) -> None:
    if rest not in ("", "on", "off"):
        raise Refusal("INVALID_INPUT", "Use /supervise on or /supervise off.")
    chat.requirements.supervise = rest != "off"
    screen.say(f"{'A' if chat.requirements.supervise else 'No'} reviewer judges each turn.")


def compact(chat: Chat, screen: Surface, rest: str) -> None:
    if not chat.log.turns():
        return screen.say("There is nothing to compact yet.")
    loop = chat.loop()
    with screen.working():
        stoppable(loop.compact, chat.cancelled)


def cost(chat: Chat, screen: Surface, rest: str) -> None:
    screen.say(f"{transcript.cost(chat.log)}\n{screen.status()}".rstrip())


def memory(chat: Chat, screen: Surface, rest: str) -> None:
    path = briefing.user_memory()
    if rest:
        briefing.remember(rest)
        chat.rebrief()
    screen.say((texts.read(path) if path.exists() else "") or "It is empty. Add to it with /memory FACT.")
    screen.note(str(path))


def resume(chat: Chat, screen: Surface, rest: str) -> None:
    if rest:
        chat.resume(rest)
        return recap(chat, screen)
    found = [each.line() for each in islice(log.newest_first(chat.store), LISTED)]
    screen.say("\n".join([*found, "Go on with one: /resume ID"]) if found else "There are no chats yet.")


def recap(chat: Chat, screen: Surface) -> None:
    screen.note(f"Resumed {chat.log.id}, after {count(len(chat.log.turns()), 'message')} of yours.")
    spoken = [each for each in transcript.messages(chat.log) if each.origin in ("user", "model")]
    if spoken[:-RECAP_MESSAGES]:
        screen.note(f"For the messages before these: {user_command('chats', 'export', chat.log.id)}")
    for message in spoken[-RECAP_MESSAGES:]:
        if message.origin == "user":
            screen.say(f"\n› {clip(message.text, 2000)}", "bold")
        elif message.text:
            screen.prose(message.text)
        for call in message.calls:
            screen.note(f"· {lines.call_label(call)}")
    if request := chat.still_awaited():
        screen.request(request)


def rewind(chat: Chat, screen: Surface, rest: str) -> None:
    turns, words = chat.log.turns(), rest.split()
    number = "".join(word for word in words if word != "--files") or "1"
    if not turns:
        return screen.say("There is nothing to take back.")
    if not re.fullmatch("[0-9]{1,6}", number) or not 0 < int(number) <= len(turns):
        choices = (f"{back}  {clip(turn.text, 70)}" for back, turn in enumerate(reversed(turns[-LISTED:]), 1))
        return screen.say("\n".join(["/rewind N [--files] goes back to before:", *choices]))
    turn = turns[-int(number)]
    undone = _rewind_files(chat, screen, turn.number, "--files" in words)
    chat.log.add(LogLine("rewind", number=int(number)))
    chat.take_up(chat.log)
    screen.say(f"Went back to before: {clip(turn.text, 200)}")
    screen.draft = visible(turn.text) if chat.log.own and not turn.text.startswith("/") else ""
    if undone is False:
        screen.note("The files stay as they are. /undo takes back one turn's changes at a time.")


def _rewind_files(chat: Chat, screen: Surface, marker: int, wanted: bool) -> bool | None:
    """None when there is nothing to put back. A refusal comes before the conversation is touched."""
    from agentic_workspace.features.edits import history

    if wanted and not chat.log.own:
        raise Refusal("NOT_ALLOWED", "This chat is not yours, so it cannot say which changes to undo. Use /undo.")
    if not (chat.log.own and chat.changed_since(marker)):
        return None
    paths = clip(", ".join(sorted(transactions.paths_changed_since(chat.store, marker))), 200)
    made = transactions.committed_since(chat.store, marker)
    if not wanted:
        for each in (each for each in made if each.is_partial):
            screen.warn(f"{each.id}: {each.shortfall()}")
        if not screen.confirm(f"Also undo the changes to {paths}?"):
            return False
    result = history.undo_together(chat.workspace, chat.store, chat.settings, made, confirm=screen.confirm)
    screen.say(f"{result.summary}\n{result.detail}".strip())
    return True


def branch(chat: Chat, screen: Surface, rest: str) -> None:
    if not (old := chat.log.id):
        return screen.say("There is nothing to branch from yet.")
    chat.log.branch()
    if rest:
        chat.log.rename(rest)
    screen.say(f"Now in {chat.log.id}, a copy of {old}. Both work on the same files.")


def new(chat: Chat, screen: Surface, rest: str) -> None:
    old = chat.log.id
    chat.take_up(Log(chat.store))
    if rest:
        chat.log.rename(rest)
    screen.say(f"Started an empty chat.{old and f' The last one stays: /resume {old}'}")


def doctor_(chat: Chat, screen: Surface, rest: str) -> None:
    from agentic_workspace.apps.setup import doctor

    for subject, level, text, cure in doctor.essentials(doctor.findings(chat.source, connect=True)):
        style = {"ok": "", "note": "yellow", "problem": "red"}[level]
        screen.say(f"{'✓' if level == 'ok' else '!'} {subject}: {text}", style)
        if cure:
            screen.say(f"Cure: {cure}", style, 2)
