"""A Session with the user's hooks around it, and with skills and other servers' tools beside ours."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agentic_workspace.actions import Reply, Result, Scope
from agentic_workspace.chat import asking, hooks
from agentic_workspace.chat.library import Skill
from agentic_workspace.dispatch import Session, listing, render, routing
from agentic_workspace.dispatch.coerce import parse_text
from agentic_workspace.dispatch.repair import Repair, plain
from agentic_workspace.errors import Refusal, clip, io_refusal
from agentic_workspace.files.display import sendable
from agentic_workspace.settings import Settings
from agentic_workspace.store import Store, journal

if TYPE_CHECKING:
    from agentic_workspace.chat.servers import Servers

USE_SKILL = "use_skill"
Arguments = Mapping[str, Any] | str | None


class HookedSession(Session):
    """Its sub-agents are hooked too, or starting one would be a way round a before-hook."""

    def call(
        self,
        tool: str,
        arguments: Arguments,
        *,
        cancelled: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Reply:
        settings = Settings()
        try:
            settings, root = self.source.settings(), self.scope.root or self.source.root()
            if not (settings.before_tool_hooks or settings.after_tool_hooks):
                return self._unhooked(tool, arguments, cancelled, progress)
            name, meant = self.meaning(tool, arguments)
            facts = {"tool": name, "arguments": meant}
            before = hooks.run(settings.before_tool_hooks, {"event": "before_tool", **facts}, root, settings, cancelled)
            if not before.ok:
                journal.add(Store(root), "refusal", clip(name, 64), before.text, code="NOT_ALLOWED")
                raise Refusal("NOT_ALLOWED", f"Not done. {before.text}")
            reply = self._unhooked(tool, arguments, cancelled, progress)
        except (Refusal, OSError) as error:
            return render.failure(
                clip(tool, 64), error if isinstance(error, Refusal) else io_refusal(error), [], settings
            )
        facts |= {"event": "after_tool", "text": reply.text, "envelope": reply.envelope}
        said = hooks.run(settings.after_tool_hooks, facts, root, settings, cancelled).text
        return reply._replace(text=f"{reply.text}\n{sendable(said)}") if said else reply

    def meaning(self, tool: str, arguments: Arguments) -> tuple[str, Any]:
        """The call as it will be understood, so that a hook is not dodged by another spelling of it."""
        found, word = routing.split_tool_name(tool, self.tools)
        if found is None:
            return tool, arguments
        with suppress(Refusal):  # The call path refuses it too.
            action, args = Repair(found, []).read(arguments, word)
            arguments = plain(action.name, args)
        return listing.PREFIX + found.name, arguments

    def _unhooked(
        self, tool: str, arguments: Arguments, cancelled: threading.Event | None, progress: Callable[[str], None] | None
    ) -> Reply:
        return super().call(tool, arguments, cancelled=cancelled, progress=progress)


class ChatSession(HookedSession):
    skills: Mapping[str, Skill] = {}
    servers: "Servers | None" = None
    person: asking.Person | None = None

    def child(self, scope: Scope) -> Session:
        """A sub-agent has only the tools of its scope."""
        child = HookedSession(self.tools, self.source).child(scope)
        child.chat = self.chat
        return child

    def listing(self) -> list[dict[str, Any]]:
        published = super().listing()
        if names := [name for name, skill in self.skills.items() if skill.for_model]:
            file = {"type": "string", "description": "Only for a further file that the skill names."}
            properties = {"name": {"type": "string", "enum": names}, "file": file}
            schema = {"type": "object", "properties": properties, "required": ["name"]}
            published.append({"name": USE_SKILL, "description": "Load a skill's instructions.", "inputSchema": schema})
        return published + asking.LISTING * bool(self.person) + (self.servers.listing() if self.servers else [])

    def meaning(self, tool: str, arguments: Arguments) -> tuple[str, Any]:
        if not self._is_extra(tool):
            return super().meaning(tool, arguments)
        return tool, (parse_text(arguments) if isinstance(arguments, str) and arguments.strip() else arguments or {})

    def _is_extra(self, tool: str) -> bool:
        return (
            tool == USE_SKILL
            or bool(self.person and tool in asking.NAMES)
            or bool(self.servers and tool in self.servers.offers)
        )

    def _unhooked(
        self, tool: str, arguments: Arguments, cancelled: threading.Event | None, progress: Callable[[str], None] | None
    ) -> Reply:
        if not self._is_extra(tool):
            return super()._unhooked(tool, arguments, cancelled, progress)
        if not isinstance(fields := self.meaning(tool, arguments)[1], Mapping):
            raise Refusal("INVALID_INPUT", "The arguments are not a JSON object. Send the call again.")
        settings = self.source.settings()
        if self.person and tool in asking.NAMES:
            return render.success(
                tool, asking.answer(self.person, tool, fields), [], settings, Store(self.source.root())
            )
        if self.servers and tool != USE_SKILL:
            effect = self.servers.effect(tool, dict(fields), settings, cancelled or threading.Event())
            return self.perform(tool, fields, effect)
        return render.success(tool, self._skill(fields), [], settings, Store(self.source.root()))

    def _skill(self, fields: Mapping[str, Any]) -> Result:
        offered = {name: skill for name, skill in self.skills.items() if skill.for_model}
        if not (skill := offered.get(name := str(fields.get("name", "")).lower())):
            raise Refusal("NOT_FOUND", f"There is no skill {clip(name, 40)}. Skills: {', '.join(offered) or 'none'}.")
        file = str(fields.get("file") or "")
        text = skill.read(file) if file and file.lower() != "skill.md" else skill.prompt()
        return Result(f"Loaded the skill {name}{file and f': {clip(file)}'}.", text, importance="high", ranged=True)
