"""What sets model families apart, as data.

Call marks and thinking tags are read from every model, whichever family it seems to be of, since a fine-tune may
speak another's. The rest shapes a request, and so goes by the model's own family.
"""

import re
from typing import NamedTuple

from agentic_workspace.llm.models import Model

Tags = tuple[str, str]
THINK = ("<think>", "</think>")


class Card(NamedTuple):
    """The sampling that a model's makers recommend."""

    names: str
    temperature: float
    top_p: float | None = None


class Family(NamedTuple):
    name: str
    template: str = ""
    """A pattern that its chat template holds."""
    names: str = ""
    """A pattern for its architecture or its name."""
    call_marks: tuple[str, ...] = ()
    """What stands before a call that it prints."""
    thinking: tuple[Tags, ...] = ()
    variable: str = "enable_thinking"
    """The template's switch for thinking."""
    words: Tags = ("", "")
    """What turns thinking off, and on, from inside the prompt."""
    switch_at_top: bool = False
    """Its template writes the switch at the prompt's start, so flipping it makes the server read everything again."""
    least_effort: str = ""
    """For one that cannot stop thinking."""
    cards: tuple[Card, ...] = ()
    """The first whose pattern is in the model's name counts."""
    cures: tuple[str, ...] = ()
    """The rules for ids and roles that its template enforces, as `cures` names them."""


FAMILIES = (
    Family(
        "gpt-oss",
        template=r"<\|channel\|>",
        names=r"gpt-?oss",
        thinking=(
            ("<|channel|>analysis<|message|>", "<|end|>"),
            # The heading of the answer is set apart as an empty thought.
            ("<|start|>assistant<|channel|>final", "<|message|>"),
            ("<|channel|>final", "<|message|>"),
        ),
        switch_at_top=True,
        least_effort="low",
        cards=(Card("", 1.0, 1.0),),
    ),
    Family(
        "Mistral",
        template=r"\[INST\]",
        names=r"stral|mixtral",
        call_marks=("[TOOL_CALLS]",),
        thinking=(("[THINK]", "[/THINK]"),),
        cards=(Card("devstral|mistral-small", 0.15), Card("magistral", 0.7, 0.95)),
        cures=("alternating roles", "short ids"),
    ),
    Family(
        "Gemma",
        template=r"<start_of_turn>|<\|turn>",
        names=r"gemma",
        call_marks=("<|tool_call>", "<start_function_call>"),
        thinking=(("<|channel>thought", "<channel|>"),),
        switch_at_top=True,
        cards=(Card("", 1.0, 0.95),),
    ),
    Family(
        "DeepSeek",
        template=r"<｜Assistant｜>",
        names=r"deepseek(?!2)",  # Kimi and GLM share the architecture `deepseek2`.
        call_marks=(
            *("<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>function<｜tool▁sep｜>", "<｜tool▁call▁begin｜>"),
            *("<｜DSML｜tool_calls>", "<｜DSML｜function_calls>"),
        ),
        thinking=(THINK,),
        variable="thinking",
        cards=(Card("r1", 0.6, 0.95),),
    ),
    Family(
        "Kimi",
        template=r"<\|im_middle\|>",
        names=r"kimi",
        call_marks=("<|tool_calls_section_begin|>", "<|tool_call_begin|>"),
        thinking=(THINK, ("◁think▷", "◁/think▷")),
        variable="thinking",
        cards=(Card("thinking", 1.0), Card("instruct", 0.6)),
    ),
    Family(
        "Llama",
        template=r"<\|start_header_id\|>|<\|header_start\|>",
        names=r"llama-?[34]",
        call_marks=("<|python_tag|>", "<|python_start|>"),
        cards=(Card("", 0.6, 0.9),),
    ),
    Family(
        "GLM",
        template=r"\[gMASK\]",
        names=r"glm",
        call_marks=("<tool_call>",),
        thinking=(THINK,),
        words=("/nothink", ""),
        cards=(Card(r"4\.7", 0.7, 1.0),),
    ),
    Family("Granite", template=r"<\|start_of_role\|>", names=r"granite", call_marks=("<|tool_call|>", "<tool_call>")),
    Family("LFM", template=r"<\|tool_call_start\|>", names=r"lfm", call_marks=("<|tool_call_start|>",)),
    Family(
        "MiniMax",
        template=r"<minimax:",
        names=r"minimax",
        call_marks=("<minimax:tool_call>",),
        thinking=(THINK,),
    ),
    Family(
        "Seed",
        template=r"<seed:",
        names=r"seed.oss",
        call_marks=("<seed:tool_call>",),
        thinking=(("<seed:think>", "</seed:think>"),),
    ),
    Family(
        "SmolLM3",
        template=r"Reasoning Mode: ",
        names=r"smollm3",
        call_marks=("<tool_call>",),
        thinking=(THINK,),
        words=("/no_think", "/think"),
        switch_at_top=True,
        cards=(Card("", 0.6, 0.95),),
    ),
    Family(
        "Qwen",
        template=r"<tool_call>",
        names=r"qwen|qwq|nemotron",
        call_marks=("<tool_call>", "<tools>"),
        thinking=(THINK,),
        words=("/no_think", "/think"),
        cards=(Card("coder-next", 1.0, 0.95), Card("coder|instruct|qwen2", 0.7, 0.8), Card("", 0.6, 0.95)),
    ),
)
UNKNOWN = Family("", call_marks=("<function_call>", "<function_calls>", "<tool_calls>", "<tool_use>", "[TOOL_REQUEST]"))

CALL_MARKS = tuple(dict.fromkeys(mark for family in (*FAMILIES, UNKNOWN) for mark in family.call_marks))
THINKING_TAGS = dict(tags for family in FAMILIES for tags in family.thinking)


def of(model: Model) -> Family:
    """What the server says of a model comes before its name, which anyone may change."""
    clues = [(each.template, model.template, each) for each in FAMILIES]
    clues += [(each.names, said.lower(), each) for said in (model.architecture, model.id) for each in FAMILIES]
    return next((family for pattern, said, family in clues if re.search(pattern, said)), UNKNOWN)


def sampling(model: Model) -> dict[str, float]:
    """As its model card has it. Empty when that is not known."""
    for card in of(model).cards:
        if re.search(card.names, model.id.lower()):
            return {"temperature": card.temperature} | ({"top_p": card.top_p} if card.top_p else {})
    return {}
