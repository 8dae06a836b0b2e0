"""What a step must know of the chat around its request, since the model sees no history in guided work."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentic_workspace.agent.conversation import Message
from agentic_workspace.llm import tokens

MAX_EARLIER_TOKENS = 300
MAX_MESSAGE_TOKENS = 100
MAX_RESULT_TOKENS = 120
MAX_NEWS_TOKENS = 1200


@dataclass(frozen=True)
class Background:
    rules: str = ""
    """The user's standing instructions."""
    earlier: tuple[str, ...] = ()
    """The user's earlier messages, oldest first. Any of them may hold a rule."""
    last_result: str = ""
    news: str = ""
    """What came with the request or just before it: attached files, and commands that the user ran."""

    @classmethod
    def of(cls, messages: Sequence[Message], rules: str) -> "Background":
        requests = [at for at, message in enumerate(messages) if message.origin == "user"]
        before = messages[: requests[-1]] if requests else messages
        answers = [at for at, message in enumerate(before) if message.origin == "model" and message.text]
        since_answer = before[answers[-1] + 1 :] if answers else before
        news = "\n\n".join(message.text for message in since_answer if message.origin == "note")
        return cls(
            rules,
            _newest_and_first([message.text for message in before if message.origin in ("user", "summary")]),
            tokens.shorten(before[answers[-1]].text, MAX_RESULT_TOKENS) if answers else "",
            tokens.shorten(news, MAX_NEWS_TOKENS),
        )


def _newest_and_first(texts: list[str]) -> tuple[str, ...]:
    """The first message stays whatever else is dropped, since rules for a whole chat usually stand there."""
    kept = [tokens.shorten(text, MAX_MESSAGE_TOKENS) for text in texts[:1] + texts[1:][-50:]]
    while len(kept) > 2 and sum(map(tokens.estimate, kept)) > MAX_EARLIER_TOKENS:
        del kept[1]
    return tuple(kept)
