"""What we cost a model's context, by SmolLM2's tokenizer."""

import json
from collections.abc import Callable

from agentic_workspace.tools import INSTRUCTIONS
from benchmarks import rivals
from benchmarks.common import Client, Figure, scratch, serve

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tool_list(client: Client) -> str:
    """As an OpenAI-style request carries it."""
    functions = [
        {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
        for tool in client.rpc("tools/list", {})["tools"]
    ]
    return json.dumps([{"type": "function", "function": each} for each in functions], separators=(",", ":"))


def counter() -> Callable[[str], int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(TOKENIZER).compile()
    return lambda text: len(tokenizer.encode(text).ids)


def measure() -> list[Figure]:
    tokens = counter()

    def figure(name: str, text: str, target: int | None) -> Figure:
        return Figure(name, tokens(text), "tokens", target, f"{len(text.encode()):,} bytes")

    figures = []
    with scratch() as folder:
        for profile, target in (("standard", 1600), ("core", 850), ("full", None)):
            with serve(folder, permission_mode="plan", tool_profile=profile) as ours:
                figures.append(figure(f"Tool list, {profile}", tool_list(ours), target))
        with rivals.peer(folder) as peer:
            figures.append(figure("Tool list of the peer, for files alone", tool_list(peer), None))
        (folder / "calc.py").write_text("def add(a, b):\n    return a + b + 1\n", encoding="utf-8")
        with serve(folder) as ours:
            receipt = ours("edit", "replace", path="calc.py", search="a + b + 1", replace="a + b")
            quiet = ours("command", "run", command="python -B calc.py")
    return [
        *figures,
        figure("Server instructions", INSTRUCTIONS, 149),
        figure("Receipt of a one-line edit", receipt, 80),
        figure("A quiet, passing command", quiet, 150),
    ]
