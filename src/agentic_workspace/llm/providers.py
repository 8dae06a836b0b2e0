"""Where a model server is, and the key that goes to it and nowhere else."""

import os
from dataclasses import dataclass, field

from agentic_workspace.base.settings import Settings, values
from agentic_workspace.base.texts.display import without_login
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.llm.protocols import PROTOCOLS

TOKEN_VARIABLE = "LM_API_TOKEN"
_KEYS = ("url", "key_variable", "protocol", "model")


@dataclass(frozen=True)
class Provider:
    url: str
    token: str = field(default="", repr=False)
    key_variable: str = TOKEN_VARIABLE
    protocol: str = ""
    """When blank, it follows from the kind of server."""
    model: str = ""
    name: str = ""

    @property
    def shown(self) -> str:
        """The address without a password."""
        return without_login(self.url)

    @property
    def address_cure(self) -> str:
        return f"Or correct url in [providers.{self.name}]." if self.name else setting_cure("model_url", "URL")

    @property
    def key_cure(self) -> str:
        if self.key_variable:
            return f"Set {self.key_variable} to one."
        return f"Name the variable that holds one as key_variable in [providers.{self.name}]."


def chosen(settings: Settings) -> Provider:
    if not settings.provider:
        return Provider(settings.model_url or Settings().model_url, os.environ.get(TOKEN_VARIABLE, ""))
    name, where = settings.provider, f"[providers.{clip(settings.provider)}]"
    if (table := settings.providers.get(name)) is None:
        known = f"It has {', '.join(settings.providers)}." if settings.providers else "It has none."
        raise Refusal("INVALID_INPUT", f"The config has no provider {where}. {known}")
    if wrong := [key for key, value in table.items() if key not in _KEYS or not isinstance(value, str)]:
        raise Refusal(
            "INVALID_INPUT", f"{where} cannot have this {clip(wrong[0])}. It takes text for: {', '.join(_KEYS)}."
        )
    url, variable, protocol, model = (table.get(key, "") for key in _KEYS)
    if not (url := values.parse("model_url", url, f"url of {where}")):
        raise Refusal("INVALID_INPUT", f"{where} needs a url.")
    if protocol and protocol not in PROTOCOLS:
        raise Refusal("INVALID_INPUT", f"The protocol of {where} must be one of {', '.join(PROTOCOLS)}.")
    if variable and variable not in os.environ:
        # It is not quoted, in case it is the key itself.
        raise Refusal("INVALID_INPUT", f"The variable that key_variable names in {where} is not set.")
    return Provider(url, os.environ.get(variable, ""), variable, protocol, model, name)
