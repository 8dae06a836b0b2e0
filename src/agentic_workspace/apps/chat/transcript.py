"""A chat's log as a person reads it: all that was said, whatever the model has since had compacted away."""

from collections.abc import Iterator

from agentic_workspace.agent.conversation import Message
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.words import count


def messages(log: Log) -> list[Message]:
    return [message for entry in log.entries if entry.type == "message" for message in entry.messages]


def markdown(log: Log) -> str:
    return "\n\n".join([f"# {log.id}", *(part for message in messages(log) for part in _parts(message))])


def cost(log: Log) -> str:
    lines = []
    for model in dict.fromkeys(entry.text for entry in log.spent):
        used = [entry.usage for entry in log.spent if entry.text == model and entry.usage]
        read, cached = sum(each.prompt_tokens for each in used), sum(each.cached_tokens for each in used)
        written, seconds = sum(each.output_tokens for each in used), sum(each.seconds for each in used)
        tokens = f"{read:,} tokens read{f' ({cached:,} cached)' if cached else ''}, {written:,} written"
        lines.append(f"{model}: {count(len(used), 'request')}, {tokens}, {seconds:,.0f} s")
    return "\n".join(lines) or "The model has not been asked anything yet."


def _parts(message: Message) -> Iterator[str]:
    if message.origin == "user":
        yield f"## You\n\n{message.text}"
    elif message.origin == "model":
        yield from [f"## Model\n\n{message.text}"] if message.text else []
        yield from (fenced(f"{call.name} {call.arguments}") for call in message.calls)
    elif message.origin == "tool":
        yield fenced(message.text)
    elif message.origin != "overview":
        yield "> " + message.text.replace("\n", "\n> ")
