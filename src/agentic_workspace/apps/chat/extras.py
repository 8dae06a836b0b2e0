"""The tools that only a chat has: skills, questions to the user, and other servers' tools."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agentic_workspace.actions import Reply, Result
from agentic_workspace.apps.chat import asking
from agentic_workspace.apps.chat.library import Skill
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import Session, render
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store

if TYPE_CHECKING:
    from agentic_workspace.apps.chat.servers import Servers

USE_SKILL = "use_skill"


@dataclass
class Extras:
    skills: Mapping[str, Skill] = field(default_factory=dict)
    servers: "Servers | None" = None
    person: asking.Person | None = None

    def listing(self) -> list[dict[str, Any]]:
        published: list[dict[str, Any]] = []
        if names := [name for name, skill in self.skills.items() if skill.for_model]:
            file = {"type": "string", "description": "Only for a further file that the skill names."}
            properties = {"name": {"type": "string", "enum": names}, "file": file}
            schema = {"type": "object", "properties": properties, "required": ["name"]}
            published.append({"name": USE_SKILL, "description": "Load a skill's instructions.", "inputSchema": schema})
        return published + (asking.LISTING if self.person else []) + (self.servers.listing() if self.servers else [])

    def has(self, tool: str) -> bool:
        is_question = self.person is not None and tool in asking.NAMES
        return tool == USE_SKILL or is_question or bool(self.servers and tool in self.servers.offers)

    def call(self, session: Session, tool: str, fields: object, cancelled: threading.Event) -> Reply:
        if not isinstance(fields, Mapping):
            raise Refusal("INVALID_INPUT", "The arguments are not a JSON object. Send the call again.")
        settings = session.source.settings()
        if self.person and tool in asking.NAMES:
            result = asking.answer(self.person, tool, fields)
        elif self.servers and tool != USE_SKILL:
            return session.perform(tool, fields, self.servers.effect(tool, dict(fields), settings, cancelled))
        else:
            result = self._skill(fields)
        return render.success(tool, result, [], settings, Store(session.source.root()))

    def _skill(self, fields: Mapping[str, Any]) -> Result:
        offered = {name: skill for name, skill in self.skills.items() if skill.for_model}
        if not (skill := offered.get(name := str(fields.get("name", "")).lower())):
            raise Refusal("NOT_FOUND", f"There is no skill {clip(name, 40)}. Skills: {', '.join(offered) or 'none'}.")
        file = str(fields.get("file") or "")
        text = skill.read(file) if file and file.lower() != "skill.md" else skill.prompt()
        return Result(f"Loaded the skill {name}{file and f': {clip(file)}'}.", text, importance="high", ranged=True)
