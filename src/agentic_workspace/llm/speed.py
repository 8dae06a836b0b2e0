"""The options of each kind of server that would shorten the wait, for `doctor`."""

from collections.abc import Iterator
from contextlib import suppress

from agentic_workspace.errors import Finding, Refusal
from agentic_workspace.llm.connection import Connection

DRAFTING = "An edit repeats much of its prompt, so the server can write it faster by drafting from the prompt."


def tips(connection: Connection) -> Iterator[Finding]:
    kind, model = connection.server.kind, connection.model
    if model.is_partly_on_cpu:
        text = f"{model.id} does not fit in the GPU's memory, so a part of it runs on the CPU."
        yield Finding("speed", "note", text, "Use a smaller model, or a smaller context_tokens.")
    if kind == "llama.cpp" and not _drafts(connection):
        yield Finding("speed", "note", DRAFTING, "Start llama-server with: --spec-type ngram-simple")
    elif kind == "vllm":
        option = """--speculative-config '{"method": "ngram", "num_speculative_tokens": 5, "prompt_lookup_max": 4}'"""
        yield Finding("speed", "note", DRAFTING, f"If you have not yet, start vLLM with: {option}")
    elif kind == "lmstudio" and model.has_flash_attention is False:
        text = "Flash attention is off, so long prompts are read more slowly."
        yield Finding("speed", "note", text, "Turn on Flash Attention in the model's load settings.")
    elif kind == "ollama" and not model.loaded:
        text = "Ollama unloads a model after five idle minutes, and then has to read the whole chat again."
        yield Finding("speed", "note", text, "Start Ollama with OLLAMA_KEEP_ALIVE=1h in its environment.")


def _drafts(connection: Connection) -> bool:
    """Only llama.cpp's list of slots says so. When the list is turned off, we assume the default."""
    with suppress(Refusal):
        return any(slot.get("speculative") for slot in connection.server.slot_states(connection.model))
    return False
