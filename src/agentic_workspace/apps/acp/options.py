"""The pickers for the mode and the model in an editor's panel."""

from contextlib import suppress
from typing import Any

from acp import schema

from agentic_workspace.apps.chat import models
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.setup import servers
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

UNCHOSEN = "(none)"


class Options:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._labels: dict[str, str] = {}
        self._likely = self._picked = ""
        """The model that the server would give us, and one that the user has picked since the last message."""

    def modes(self) -> schema.SessionModeState:
        """For a client that does not know config options yet."""
        modes = [schema.SessionMode(id=id, name=id.capitalize(), description=text) for id, text in slash.MODES.items()]
        return schema.SessionModeState(current_mode_id=self._chat.settings.permission_mode, available_modes=modes)

    def listed(self) -> list[Any]:
        modes = [
            schema.SessionConfigSelectOption(value=id, name=id.capitalize(), description=text)
            for id, text in slash.MODES.items()
        ]
        found = [_select("mode", self._chat.settings.permission_mode, modes)]
        if labels := self._models():
            connection = self._chat.connection
            current = self._picked or (connection.model.id if connection else self._likely) or UNCHOSEN
            choices = [
                schema.SessionConfigSelectOption(value=id, name=id, description=labels.get(id))
                for id in dict.fromkeys([*labels, current])
            ]
            found.append(_select("model", current, choices))
        return found

    def set(self, id: str, value: str) -> None:
        if id == "mode":
            self._set_mode(value)
        elif id != "model":
            raise Refusal("INVALID_INPUT", f"There is no option {clip(id)}. There are mode and model.")
        elif value in self._models():
            self._picked = value
        else:
            raise Refusal("INVALID_INPUT", f"The server has no model {clip(value)}.")

    def apply_model(self) -> None:
        """At the next message, since loading a model takes long and may need a question to the user."""
        picked, self._picked = self._picked, ""
        if picked:
            self._chat.use(models.switch(self._chat.source, picked, 0, self._chat.interface))

    def _set_mode(self, mode: str) -> None:
        """It holds at once. The model hears of it before its next step, since a call may now await its result."""
        outcome = slash.handle(f"/mode {mode}", self._chat.session)
        if not (outcome and outcome.told):
            raise Refusal("INVALID_INPUT", outcome.shown if outcome else "")
        self._chat.pending_notes.append(outcome.told)

    def _models(self) -> dict[str, str]:
        """The server is asked until it has answered once. If it is off, the first message will say so."""
        if not self._labels:
            with suppress(Refusal):
                server, found = servers.find_server(self._chat.source)
                self._labels = {model.id: models.label(model) for model in found}
                self._likely = servers.pick(server, found, self._chat.settings.model).id
        return self._labels


def _select(id: str, current: str, choices: list[schema.SessionConfigSelectOption]) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        id=id, name=id.capitalize(), category=id, current_value=current, options=choices
    )
