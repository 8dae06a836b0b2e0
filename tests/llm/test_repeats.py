from pathlib import Path

import pytest

import agentic_workspace
from agentic_workspace import llm
from agentic_workspace.base.settings import Settings
from agentic_workspace.llm import tokens
from agentic_workspace.llm.repeats import Watch
from tests import scripted

PARAGRAPH = " ".join(f"Step {word} is to look at it." for word in ("one", "two", "three", "four", "five", "six"))


@pytest.mark.parametrize("passage", ["again ", "I will now fix the bug.\n", PARAGRAPH])
@pytest.mark.parametrize("field", ["content", "reasoning_content", "arguments"])
def test_a_reply_that_repeats_itself_is_stopped_within_200_tokens(passage, field):
    text = passage * 300
    deltas = [{field: text[at : at + 4]} for at in range(0, 1800, 4)]
    if field == "arguments":
        deltas = [{"tool_calls": [{"index": 0, "function": delta}]} for delta in deltas]
    with scripted.ScriptedModel([scripted.events(*deltas)]) as model:
        answer = llm.connect(Settings(model_url=model.url)).complete([{"role": "user", "content": "Go"}])
    written = answer.text + answer.thinking + "".join(call.arguments for call in answer.calls)
    assert answer.looped and answer.finish == "length" and tokens.estimate(written) < 200


def test_real_code_and_a_grid_of_zeros_do_not_repeat_themselves():
    sources = [
        path.read_text(encoding="utf-8") for path in Path(agentic_workspace.__file__).parent.glob("features/e*/*.py")
    ]
    for text in [*sources, sources[3] * 2, "[0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 20]:
        watch = Watch()
        assert not any(watch.repeats(text[at : at + 4]) for at in range(0, len(text), 4))
