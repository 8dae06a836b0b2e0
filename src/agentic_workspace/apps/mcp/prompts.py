"""Prompts. Some clients fetch every one just to list it, so getting one only ever reads."""

import anyio.to_thread
import mcp_types as types
from mcp.shared.exceptions import MCPError

from agentic_workspace.apps.mcp.calls import Context
from agentic_workspace.apps.slash import wording
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal, hint

_PROMPTS = {
    "workflow": ("Do a task: inspect, plan, edit, verify, report.", "task", "What to do."),
    "review": ("Review recent changes, without editing.", "transaction_id", "One transaction; else the recent ones."),
    "handoff": ("Restart the work in an empty chat, from what is on record.", "task", "What to do next."),
}


class Prompts:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def list_prompts(self, ctx: Context, params: object) -> types.ListPromptsResult:
        prompts = [
            types.Prompt(
                name=name,
                description=description,
                arguments=[types.PromptArgument(name=argument, description=about, required=False)],
            )
            for name, (description, argument, about) in _PROMPTS.items()
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(self, ctx: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in _PROMPTS:
            message = f"There is no prompt {clip(params.name, 40)}. There are: {', '.join(_PROMPTS)}."
            raise MCPError(types.INVALID_PARAMS, sendable(message))
        description, argument, _ = _PROMPTS[params.name]
        text = await anyio.to_thread.run_sync(
            self._text, params.name, (params.arguments or {}).get(argument, "").strip()
        )
        said = types.PromptMessage(role="user", content=types.TextContent(type="text", text=sendable(text)))
        return types.GetPromptResult(description=description, messages=[said])

    def _text(self, name: str, given: str) -> str:
        if name == "workflow":
            return f"{wording.WORKFLOW}\n\n{f'The task: {given}' if given else 'Ask what the task is.'}"
        if name == "review":
            first = hint("edit", "show", transaction_id=given) if given else hint("inspect", "changes")
            return (
                f"Review the changes, and edit nothing. Start with {first}\n"
                "Read each diff and the code around it. Report bugs, missed cases and missing tests, the worst first, "
                "each with its file and line. Say whether the tests were run after the last edit."
            )
        try:
            return wording.handoff(self._session, given)
        except (Refusal, OSError) as error:
            return f"There is nothing to hand over. {error}"
