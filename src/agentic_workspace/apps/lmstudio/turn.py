"""One reply in an LM Studio chat. Each is a process of its own, so chats share nothing but the folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.log import LogLine
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.apps.lmstudio import history
from agentic_workspace.apps.lmstudio.line import Line, Opening
from agentic_workspace.apps.lmstudio.view import View
from agentic_workspace.apps.setup import panel
from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.layers import MODEL_KEYS, existing_folder
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.features.edits import history as file_history
from agentic_workspace.store import transactions

CONTINUE = "Go on."
IN_THE_PANEL = ("/mode", "/workspace")


def take(line: Line) -> None:
    view = View(line)
    try:
        opening = line.opening()
        chat = view.chat = Chat(_source(opening), view, Requirements())
        line.listen(chat.cancelled)
        talk = Talk(chat, view)
        talk.guarded(lambda: _reply(opening, talk, view))
    except (Refusal, OSError) as error:
        view.note(io_refusal(error).message)


def _source(opening: Opening) -> Source:
    chosen = {"permission_mode": opening.mode, "allow_destructive": opening.destructive}
    flags = {key: value for key, value in chosen.items() if value}
    flags |= {"provider": "", "model_url": opening.model_url} | dict.fromkeys(MODEL_KEYS, "")
    folder = opening.folder.strip().strip("\"'") or Source().load().folder
    if not Path(folder).expanduser().is_absolute():
        raise Refusal("INVALID_INPUT", "Give your project's whole path as the folder, in this plugin's settings.")
    root = existing_folder(folder)
    return Source(root, flags | panel.flags(opening.settings, Source(root).settings()))


def _reply(opening: Opening, talk: Talk, view: View) -> None:
    chat = talk.chat
    *earlier, last = history.exchanges(opening.messages) or [history.Exchange("")]
    is_continued = bool(last.reply.strip())  # With LM Studio's Continue the reply grows, and stays one exchange.
    if is_continued:
        earlier.append(last)
    chat.system = "\n\n".join(each.text for each in opening.messages if each.role == "system")
    discarded = history.discarded(chat.store, opening.chat, earlier)
    chat.take_up(log := history.log_for(chat.store, earlier))
    view.seen.add(log.waiting())
    if not is_continued:
        place = visible_line(f"{chat.source.root()}, {chat.settings.permission_mode} mode")
        view.prose(f"`{history.begin(log, last.typed)}` {place}")
    history.remember(log, opening.chat)
    typed = CONTINUE if is_continued else last.typed
    command = talk.command(typed)
    if command and not command.repeatable and discarded and discarded[0].text == typed:
        return view.say(f"{command.name} was already carried out. To do it once more, send it as a new message.")
    if command and command.name in IN_THE_PANEL:
        return view.say("The folder and the mode are in this plugin's settings, for each chat.")
    _offer_undo(chat, view, discarded)
    if any(each.has_files for each in opening.messages[-1:]):
        view.say("Attached files are not sent. Name a file of the project as @path.")
    with ExitStack() as stack:
        chat.attach_servers(stack, ())
        view.take(talk, typed)
    for note in chat.pending_notes:
        chat.log.add_message(Message("note", note))  # The next reply is another process.


def _offer_undo(chat: Chat, view: View, discarded: Sequence[LogLine]) -> None:
    """Only of this chat's own changes, whatever another has done in the folder since."""
    ids = list(dict.fromkeys(entry.ref for entry in discarded if entry.type == "changed"))
    found = filter(None, (transactions.find(chat.store, id) for id in ids))
    standing = [each for each in found if each.is_in_force and not set(each.undoes) & set(ids)]
    paths = clip(", ".join(sorted({change.path for each in standing for change in each.changes})), 300)
    if not standing:
        return
    if not view.confirm(f"The replies that you discarded changed {paths}. Undo that first?"):
        chat.tell(f"Work that is no longer in this conversation changed {paths}. Those changes stay.")
        return
    undone = file_history.undo_together(chat.workspace, chat.store, chat.settings, standing, confirm=view.confirm)
    view.say(undone.summary)
