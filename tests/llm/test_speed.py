"""What shortens the wait: the server's cache, its slots and its options."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace import llm
from agentic_workspace.base.settings import Settings
from agentic_workspace.llm import speed
from tests.llm.test_requests import HELLO, SCHEMA, TOOLS, after_a_call, connect
from tests.scripted import Raw, Silence, events

GEMMA, QWEN = "<|turn> reasoning_content", "<tool_call> reasoning_content"


@pytest.mark.parametrize(
    "ending",
    [
        '"usage": {"prompt_tokens": 90, "prompt_tokens_details": {"cached_tokens": 60}}',
        '"usage": {"prompt_tokens": 90, "prompt_cache_hit_tokens": 60}',
        '"usage": {"prompt_tokens": 90}, "timings": {"cache_n": 60, "prompt_n": 30}',
    ],
)
def test_cached_and_read_tokens_are_told_apart(model, ending):
    model.replies = [Raw(f'{{"choices": [{{"message": {{"content": "Hi."}}, "finish_reason": "stop"}}], {ending}}}')]
    usage = connect(model).complete(HELLO).usage
    assert (usage.cached_tokens, usage.read_tokens) == (60, 30)


def test_a_reply_that_we_stop_still_has_its_cached_tokens(model):
    progress = 'data: {"choices": [], "prompt_progress": {"total": 90, "cache": 60, "processed": 90}}\n\n'
    model.replies = [Raw(progress + events({"content": "Enough"}, {"content": " and more"}).body)]
    usage = connect(model).complete(HELLO, enough=lambda text: True).usage
    assert (usage.cached_tokens, usage.read_tokens) == (60, 30)


def test_slots_are_one_unless_the_server_says_more(model):
    assert connect(model).slots == 1
    model.pages["/props"] = {"total_slots": 4}
    assert connect(model).slots == 4
    instance = {"id": "m", "config": {"parallel": 3}}
    model.pages = {"/api/v1/models": {"models": [{"key": "m", "loaded_instances": [instance]}]}}
    assert connect(model).slots == 3


def test_warming_sends_the_prefix_of_the_coming_request(model):
    model.counts_warming = True
    connection = connect(model)
    connection.warm(HELLO[:1], tools=TOOLS)
    connection.complete(HELLO, tools=TOOLS)
    warming, real = model.prompts
    assert warming["max_tokens"] == 1
    assert (warming["messages"][0], warming["tools"]) == (real["messages"][0], real["tools"])


def test_warming_can_be_cancelled(model):
    silence, cancelled = Silence(), threading.Event()
    model.replies, model.counts_warming = [silence], True
    with ThreadPoolExecutor() as pool:
        warming = pool.submit(connect(model).warm, HELLO, cancelled=cancelled)
        assert silence.reached.wait(30)
        cancelled.set()
        assert warming.result(30) == llm.Usage()
    assert silence.hung_up.wait(30)


def test_a_model_on_another_machine_is_not_warmed(model):
    llm.Connection(llm.ModelServer(model.url), llm.Model("far", is_remote=True), Settings()).warm(HELLO)
    assert not model.requests


def test_a_schema_leaves_a_switch_at_the_prompts_top_alone(model):
    model.pages["/props"] = {"chat_template": GEMMA}
    connect(model).complete(HELLO, tools=TOOLS, schema=SCHEMA)
    assert "chat_template_kwargs" not in model.prompts[-1]
    assert model.prompts[-1]["thinking_budget_tokens"] == 0


@pytest.mark.parametrize(("template", "tools"), [(GEMMA, ()), (QWEN, TOOLS)])
def test_a_schema_turns_thinking_off_where_that_costs_nothing(model, template, tools):
    model.pages["/props"] = {"chat_template": template}
    connect(model).complete(HELLO, tools=tools, schema=SCHEMA)
    assert model.prompts[-1]["chat_template_kwargs"] == {"enable_thinking": False}


def test_words_that_hold_for_one_request_go_last(model):
    connection = connect(model, "qwen3-8b")
    history = after_a_call(model, connection)[:-1]
    connection.complete(history, tools=TOOLS, schema=SCHEMA)
    *earlier, last = model.prompts[-1]["messages"]
    assert earlier == history[:-1]
    assert last["content"].endswith("/no_think")


def test_a_model_that_thinks_on_is_hurried_in_words_before_the_switch(model):
    model.pages["/props"] = {"chat_template": GEMMA}
    thinking = events(*({"reasoning_content": f"Case {number} holds. "} for number in range(900)))
    model.replies = [thinking, thinking, "Four."]
    assert connect(model, thinking_budget=100).complete(HELLO, tools=TOOLS).text == "Four."
    assert ["chat_template_kwargs" in prompt for prompt in model.prompts] == [False, False, True]


@pytest.mark.parametrize("drafts", [False, True])
def test_drafting_is_suggested_until_it_is_on(model, drafts):
    model.pages["/slots"] = [{"id": 0, "speculative": drafts}]
    assert any("--spec-type" in tip.cure for tip in speed.tips(connect(model))) is not drafts
