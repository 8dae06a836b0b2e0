"""Which model suits this machine's memory."""

from collections.abc import Iterable
from typing import NamedTuple

import psutil

from agentic_workspace.llm import Model

USABLE_SHARE = 2 / 3
"""macOS lets the GPU use about this much of the memory, and elsewhere the user's other programs need the rest."""
CONTEXT_BYTES = 2 * 10**9
"""About what a context of 16,384 tokens takes beside the weights."""


class Suggestion(NamedTuple):
    """A model that is trained for tools, by its name in each catalogue."""

    title: str
    gigabytes: float
    """Of its usual download, at about four bits a weight."""
    lmstudio: str
    ollama: str
    gguf: str


SUGGESTIONS = (
    Suggestion(
        "Qwen3-Coder 30B", 19, "qwen/qwen3-coder-30b", "qwen3-coder:30b", "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF"
    ),
    Suggestion("gpt-oss 20B", 14, "openai/gpt-oss-20b", "gpt-oss:20b", "ggml-org/gpt-oss-20b-GGUF"),
    Suggestion("Qwen3 8B", 5.2, "qwen/qwen3-8b", "qwen3:8b", "Qwen/Qwen3-8B-GGUF"),
    Suggestion("Qwen3 4B", 2.5, "qwen/qwen3-4b-2507", "qwen3:4b-instruct", "unsloth/Qwen3-4B-Instruct-2507-GGUF"),
    Suggestion("Qwen3 1.7B", 1.4, "qwen/qwen3-1.7b", "qwen3:1.7b", "ggml-org/Qwen3-1.7B-GGUF"),
)
"""The largest comes first."""


def memory_bytes() -> int:
    return psutil.virtual_memory().total


def fits(size_bytes: float) -> bool:
    return size_bytes + CONTEXT_BYTES <= memory_bytes() * USABLE_SHARE


def suggestion() -> Suggestion:
    """The largest that fits, or else the smallest."""
    return next((each for each in SUGGESTIONS if fits(each.gigabytes * 10**9)), SUGGESTIONS[-1])


def best(models: Iterable[Model], *, is_on_this_machine: bool) -> Model | None:
    """Of the models on a server's disk, the largest that is trained for tools and fits."""
    usable = [model for model in models if not model.is_remote and model.trained_for_tool_use is not False]
    fitting = [model for model in usable if not is_on_this_machine or fits(model.size_bytes)]
    return max(fitting, key=lambda model: model.size_bytes, default=None)
