import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace import llm
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import server, tokens
from agentic_workspace.llm.stream import Assembly
from tests.scripted import Raw, Reasoning, ScriptedModel, Silence, events

HELLO = [{"role": "user", "content": "Hello"}]


def complete(model, *replies, settings=None, **options):
    model.replies = list(replies)
    return llm.connect(Settings(model_url=model.url, **settings or {})).complete(HELLO, **options)


def test_text_reasoning_calls_and_usage_stream_apart(model):
    said, thought = [], []
    reply = [Reasoning("Hmm."), "I am reading both files now.", ("inspect", {"path": "a"}), ("inspect", {"path": "b"})]
    done = complete(model, reply, on_text=said.append, on_thinking=thought.append)
    assert len(said) == 2 and "".join(said) == done.text and thought == ["Hmm."]
    assert [call.parsed() for call in done.calls] == [{"path": "a"}, {"path": "b"}]
    assert done.usage.prompt_tokens == model.count(model.prompts[0]) and done.usage.output_tokens
    assert "Hmm" not in json.dumps(done.message())


@given(st.integers(1, 9), st.integers(1, 40))
def test_no_way_of_cutting_the_stream_changes_the_reply(chars, size):
    text = " <think>why\u2028not</think>\nCafé 😀 has a <think> tag"
    body = events(*({"content": text[start : start + chars]} for start in range(0, len(text), chars))).body
    data = (": ping\n\n" + body).replace("\n", "\r\n").encode()
    done = Assembly("url", None, None).read(data[start : start + size] for start in range(0, len(data), size))
    assert (done.thinking, done.text) == ("why\u2028not", "Café 😀 has a <think> tag")


def test_reasoning_that_the_template_opened_is_set_apart(model):
    done = complete(model, "Let me see.\n</think>\nFour.")
    assert (done.thinking, done.text) == ("Let me see.", "Four.")


def test_a_server_that_does_not_stream(model):
    call = {"function": {"name": "look", "arguments": {"path": "a"}}}
    body = {"choices": [{"message": {"content": None, "tool_calls": [call, call]}, "finish_reason": "tool_calls"}]}
    first, second = complete(model, Raw(json.dumps(body, indent=2))).calls
    assert first.parsed() == second.parsed() == {"path": "a"} and first.id != second.id


def test_calls_that_all_have_index_zero_stay_apart(model):
    pieces = [{"tool_calls": [{"index": 0, "id": id, "function": {"name": "look", "arguments": "{}"}}]} for id in "ab"]
    assert [(call.id, call.arguments) for call in complete(model, events(*pieces)).calls] == [("a", "{}"), ("b", "{}")]


def test_a_broken_call_enters_the_history_as_valid_json(model):
    done = complete(model, ("edit", '{"action": "cre'))
    assert done.calls[0].parsed() is None and done.message()["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("answer", "context", "prompt_tokens"),
    [
        (Raw({"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 900, "n_ctx": 512}}, 400), 512, 900),
        (Raw({"message": "maximum context length is 4096 tokens. However, you requested 5000"}, 400), 4096, 5000),
        (Raw({"error": "Trying to keep the first 6000 tokens ... context length of only 4096 tokens"}), 4096, 6000),
        (Raw('event: error\ndata: {"error": {"message": "Context size has been exceeded."}}\n\n'), 0, 0),
        (Raw("data: [DONE]\n\n"), 0, 0),
        (Raw(""), 0, 0),
    ],
)
def test_each_way_that_overflow_shows(model, answer, context, prompt_tokens):
    with pytest.raises(llm.Overflow) as raised:
        complete(model, answer)
    assert (raised.value.context, raised.value.prompt_tokens, len(model.prompts)) == (context, prompt_tokens, 1)


def test_passing_failures_are_retried_a_bounded_number_of_times(model):
    assert complete(model, Raw("", 503), Raw("", 429), "Here.").text == "Here."
    with pytest.raises(Refusal, match=r"HTTP 500.*out of memory"):
        complete(model, *[Raw({"error": {"message": "out of memory"}}, 500)] * 9)
    assert len(model.replies) == 5


def test_an_answer_that_breaks_off_is_never_taken_for_whole(model):
    half = Raw('data: {"choices": [{"delta": {"content": "Ha"}}]}\n\n')
    assert complete(model, half, "Whole.").text == "Whole."
    with pytest.raises(Refusal, match="broke off"):
        complete(model, half, "Shown twice.", on_text=lambda text: None)


@pytest.mark.parametrize("body", ["<html>Welcome</html>", 'data: {"choices": [3]}\n\n', "data: [1]\n\n"])
def test_nonsense_is_a_refusal_that_names_the_address(model, body):
    with pytest.raises(Refusal, match=f"UNAVAILABLE: {model.url}"):
        complete(model, Raw(body))


def test_reasoning_effort_is_sent_until_the_server_rejects_it(model):
    rejected = Raw({"error": "Unknown field reasoning_effort"}, 400)
    assert complete(model, rejected, "Fine.", settings={"reasoning_effort": "low"}).text == "Fine."
    assert [prompt.get("reasoning_effort") for prompt in model.prompts] == ["low", None]


def test_cancelling_a_silent_server_returns_and_hangs_up(model):
    silence, cancelled = Silence(), threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(complete, model, silence, cancelled=cancelled)
        assert silence.reached.wait(30)
        cancelled.set()
        assert isinstance(waiting.exception(30), llm.Cancelled) and silence.hung_up.wait(30)


def test_silence_has_a_limit(model, monkeypatch):
    monkeypatch.setattr(server, "SILENCE_SECONDS", 0.1)
    with pytest.raises(Refusal, match=r"did not answer within 0\.1 s"):
        complete(model, Silence())


def test_the_token_reaches_only_the_configured_address(model, monkeypatch):
    monkeypatch.setenv("LM_API_TOKEN", "s3cret")
    with ScriptedModel() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        with pytest.raises(Refusal, match="redirects"):
            complete(model, Raw("", 307, {"Location": f"{other.url}/chat/completions"}))
        assert not other.requests and model.requests[-1][1]["Authorization"] == "Bearer s3cret"
        llm.ModelServer(other.url).models()
        assert "Authorization" not in other.requests[-1][1]


def test_the_token_is_never_shown(model, monkeypatch):
    monkeypatch.setenv("LM_API_TOKEN", "s3cret")
    for status, words in ((401, "LM_API_TOKEN"), (400, "bad key")):
        with pytest.raises(Refusal, match=words) as raised:
            complete(model, Raw({"error": "bad key s3cret"}, status))
        assert "s3cret" not in str(raised.value)


def test_mistral_models_never_get_a_user_message_after_a_result(model):
    history = [*HELLO, complete(model, ("inspect", {})).message()]
    history += [{"role": "tool", "content": "", "tool_call_id": "call_1_0"}, *HELLO]
    model.pages["/v1/models"] = {"data": [{"id": "Devstral-Small"}]}
    llm.connect(Settings(model_url=model.url)).complete(history)
    assert [each["role"] for each in model.prompts[-1]["messages"]][-3:] == ["tool", "assistant", "user"]


@given(st.text(max_size=600), st.integers(20, 200))
def test_shortened_text_fits(text, most):
    short = tokens.shorten(text, most)
    assert tokens.estimate(short) <= most and (short == text) == (tokens.estimate(text) <= most)
