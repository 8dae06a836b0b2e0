"""How a request is shaped: sampling, thinking, cures and providers."""

import json

import pytest

from agentic_workspace import llm
from agentic_workspace.base.settings import Settings, Source, home
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import families
from agentic_workspace.llm.protocols import PLUGIN
from tests.scripted import Raw, Reasoning, ScriptedModel, events

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
TOOLS = llm.tool_specs([{"name": "workspace_inspect", "inputSchema": {"type": "object"}}])
SCHEMA = {"type": "object"}


def connect(model, name="", **settings):
    if name:
        model.pages["/v1/models"] = {"data": [{"id": name}]}
    return llm.connect(Settings(model_url=model.url, **settings))


def after_a_call(model, connection):
    model.replies = [[Reasoning("Look first."), ("inspect", {"path": "é"})]]
    answer = connection.complete(HELLO)
    result = {"role": "tool", "content": "quince", "tool_call_id": answer.calls[0].id}
    return [
        *HELLO,
        answer.message() | {"reasoning_content": answer.thinking},
        result,
        {"role": "user", "content": "And?"},
    ]


@pytest.mark.parametrize(
    ("facts", "family"),
    [
        ({"id": "qwen3-distill", "template": "{{ '<｜Assistant｜>' }}", "architecture": "qwen3"}, "DeepSeek"),
        ({"id": "llama-3-style", "architecture": "gemma3"}, "Gemma"),
        ({"id": "Devstral-Small", "architecture": "llama"}, "Mistral"),
        ({"id": "GLM-4.7-Flash", "architecture": "deepseek2"}, "GLM"),
        ({"id": "coder"}, ""),
    ],
)
def test_the_template_and_the_architecture_come_before_the_name(facts, family):
    assert families.of(llm.Model(**facts)).name == family


def test_sampling_is_the_users_then_the_servers_then_the_cards(model):
    def sent(connection):
        connection.complete(HELLO)
        return [model.prompts[-1].get(key) for key in ("temperature", "top_p", "seed")]

    for temperature, expected in ((0.3, [None] * 3), (0.800000011, [1.0, 0.95, None])):
        defaults = {"params": {"temperature": temperature}}
        model.pages["/props"] = {"default_generation_settings": defaults, "chat_template": "<start_of_turn>"}
        assert sent(connect(model)) == expected
    assert sent(connect(model, temperature=0.0, seed=7)) == [0, 0.95, 7]
    assert sent(connect(model, "Qwen3-Coder-30B")) == [0.7, 0.8, None]


@pytest.mark.parametrize(("key", "value"), [("temperature", "3"), ("top_p", "nan"), ("seed", "0.5"), ("top_p", "-1")])
def test_a_wrong_sampling_value_is_refused(key, value):
    with pytest.raises(Refusal, match=f"{key}.* must be"):
        Source(flags={key: value})


@pytest.mark.parametrize(("opening", "closing"), families.THINKING_TAGS.items())
def test_each_familys_thinking_is_set_apart(model, opening, closing):
    model.replies = [events(*({"content": letter} for letter in f"{opening}Five? No.{closing}[1] Four."))]
    answer = connect(model).complete(HELLO)
    assert (answer.thinking, answer.text) == ("Five? No.", "[1] Four.")


def test_thinking_is_turned_off_in_the_way_that_server_and_family_take(model):
    connect(model, thinking="off").complete(HELLO)
    assert (
        model.prompts[-1]["chat_template_kwargs"] == {"enable_thinking": False} and model.said() == "Be brief.\nHello"
    )
    connect(model, "qwen3-8b", thinking="off").complete(HELLO)
    assert "/no_think" in model.said() and model.prompts[-1]["reasoning_effort"] == "none"
    connect(model, "gpt-oss-20b", thinking="off").complete(HELLO)
    assert model.prompts[-1]["reasoning_effort"] == "low"
    connect(model, "deepseek-v3.1", thinking="on").complete(HELLO)
    assert model.prompts[-1]["chat_template_kwargs"] == {"thinking": True}


def test_past_its_budget_the_model_must_answer(model):
    thoughts = [{"reasoning_content": f"Case {number} holds. "} for number in range(500)]
    model.replies = [events(*thoughts, {"content": "Too late."}), "Four."]
    assert connect(model, thinking_budget=100).complete(HELLO).text == "Four."
    assert "Case 3 holds" in model.said() and "Case 40 " not in model.said()
    assert model.prompts[-1]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_schemas_answer_may_come_as_reasoning(model):
    model.replies = [Reasoning('Is it {"a": 1}? No:\n{"a": {"b": "}"}}')]
    assert connect(model).complete(HELLO, schema=SCHEMA).text == '{"a": {"b": "}"}}'


@pytest.mark.parametrize(("finish", "written"), [("tool_calls", 50), ("max_tokens", 10), ("length", 10)])
def test_a_cut_is_a_cut_under_any_name(model, finish, written):
    model.replies = [events({"content": "Ha"}, finish=finish, usage={"completion_tokens": written})]
    assert connect(model).complete(HELLO, max_tokens=50).finish == "length"


def test_a_call_that_the_server_swallowed_is_garbled(model):
    model.replies = [events({"content": ""}, usage={"completion_tokens": 30})]
    with pytest.raises(llm.Garbled):
        connect(model).complete(HELLO, tools=TOOLS)


def test_vllms_overflow_gives_the_prompts_size(model):
    said = "maximum context length is 16384 tokens. However, you requested 4096 output tokens and your prompt contains"
    model.replies = [Raw({"message": f"{said} at least 12289 input tokens"}, 400)]
    with pytest.raises(llm.Overflow) as raised:
        connect(model).complete(HELLO)
    assert (raised.value.context, raised.value.prompt_tokens) == (16384, 12289)


def roles(prompt):
    return [message["role"] for message in prompt["messages"]]


@pytest.mark.parametrize(
    ("refusal", "is_cured"),
    [
        ("roles must alternate", lambda prompt: roles(prompt)[-3:] == ["tool", "assistant", "user"]),
        ("System role not supported", lambda prompt: prompt["messages"][0]["content"] == "Be brief.\n\nHello"),
        (
            "id must be a-z, A-Z, 0-9, with a length of 9",
            lambda prompt: prompt["messages"][3]["tool_call_id"].isalnum(),
        ),
        ("property 'reasoning_content' is unsupported", lambda prompt: "Look first." not in json.dumps(prompt)),
        ("Cannot combine structured output constraints with lazy grammar", lambda prompt: "tools" not in prompt),
        ("m does not support tools", lambda prompt: roles(prompt) == ["system", "user", "assistant", "user"]),
        ("Unsupported parameter: 'temperature'", lambda prompt: "temperature" not in prompt),
        ("Use 'max_completion_tokens' instead", lambda prompt: "max_completion_tokens" in prompt),
    ],
)
def test_a_known_refusal_is_cured_once_and_remembered(model, refusal, is_cured):
    history = after_a_call(model, connection := connect(model, temperature=0.5))
    model.replies = [Raw({"error": refusal}, 400), "One.", "Two.", Raw({"error": refusal}, 400)]
    assert [connection.complete(history, tools=TOOLS, schema=SCHEMA).text for _ in "12"] == ["One.", "Two."]
    with pytest.raises(Refusal, match="HTTP 400"):
        connection.complete(history, tools=TOOLS, schema=SCHEMA)
    assert list(map(is_cured, model.prompts[1:])) == [False, True, True, True]


def test_tools_in_text_keep_the_list_the_calls_and_the_results(model):
    model.pages["/props"] = {"chat_template_caps": {"supports_tools": False}}
    connection = connect(model)
    connection.complete(after_a_call(model, connection), tools=TOOLS)
    assert "tools" not in model.prompts[-1]
    assert all(each in model.said() for each in ('"name":"workspace_inspect"', '{"path": "é"}', "quince"))


def test_a_sleeping_model_is_the_loaded_one(model):
    listed = [{"id": name, "owned_by": "llamacpp", "status": {"value": name}} for name in ("unloaded", "sleeping")]
    model.pages["/v1/models"] = {"data": listed}
    assert connect(model).model.id == "sleeping"


def test_ollama_is_never_asked_unbidden_for_a_model_on_another_machine(model):
    model.pages = {"/v1/models": {"data": [{"id": "far"}, {"id": "near"}]}, "/api/ps": {"models": []}}
    model.pages["/api/tags"] = {"models": [{"name": "far", "remote_host": "https://example.invalid"}]}
    assert connect(model).model.id == "near"


def configure(text):
    home.config_dir().mkdir(parents=True, exist_ok=True)
    home.config_file().write_text(text)


def test_a_key_goes_only_to_its_own_provider(model, monkeypatch):
    monkeypatch.setenv("LM_API_TOKEN", "studio")
    monkeypatch.setenv("WORK_KEY", "work")
    with ScriptedModel() as work, ScriptedModel() as keyless:
        tables = f"[providers.work]\nurl = '{work.url}'\nkey_variable = 'WORK_KEY'\n"
        configure(f"provider = 'work'\n{tables}[providers.keyless]\nurl = '{keyless.url}'")
        for flags in ({}, {"provider": "keyless"}, {"model_url": model.url}):
            llm.connect(Source(flags=flags).settings()).complete(HELLO)
    keys = [{headers.get("Authorization") for _, headers, _ in each.requests} for each in (work, keyless, model)]
    assert keys == [{"Bearer work"}, {None}, {"Bearer studio"}]


def test_a_provider_sets_aside_the_models_chosen_for_another_server():
    configure("model = 'local'\nagent_model = 'tiny'")
    settings = Source(flags={"provider": "work"}).settings()
    assert (settings.model, settings.agent_model) == ("", "")
    assert Source(flags={"model_url": "http://127.0.0.1:9"}).settings().model == "local"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (None, "has no provider"),
        ({}, "needs a url"),
        ({"url": "ftp://x"}, "http"),
        ({"url": "http://127.0.0.1:9", "key": "s3cret"}, "key_variable"),
        ({"url": "http://127.0.0.1:9", "key_variable": "s3cret"}, "is not set"),
        ({"url": "http://127.0.0.1:9", "protocol": "grpc"}, "chat, responses, ollama"),
    ],
)
def test_a_wrong_provider_is_named_and_no_key_is_shown(table, words):
    with pytest.raises(Refusal, match=words) as raised:
        llm.connect(Settings(provider="work", providers={} if table is None else {"work": table}))
    assert "[providers.work]" in str(raised.value) and "s3cret" not in str(raised.value)


ITEM = {"type": "function_call", "call_id": "c1", "name": "workspace_inspect", "arguments": '{"path": "a"}'}
USAGE = {"input_tokens": 9, "output_tokens": 4}
STREAMED = [
    {"type": "response.output_text.delta", "delta": "So."},
    {"type": "response.output_item.added", "item": ITEM | {"arguments": ""}},
    {"type": "response.function_call_arguments.delta", "delta": ITEM["arguments"]},
    {"type": "response.output_item.done", "item": ITEM},
    {"type": "response.completed", "response": {"usage": USAGE}},
]
WHOLE = {"object": "response", "usage": USAGE, "output": [{"type": "message", "content": [{"text": "So."}]}, ITEM]}


@pytest.mark.parametrize("sent", [STREAMED, STREAMED[:2] + STREAMED[3:], WHOLE])
def test_the_responses_api(model, sent):
    history = after_a_call(model, connect(model))
    stream = "".join(f"event: x\ndata: {json.dumps(each)}\n\n" for each in sent)
    model.pages["/v1/responses"] = sent if sent is WHOLE else Raw(stream)
    connection = connect(model, provider="p", providers={"p": {"url": model.url, "protocol": "responses"}})
    answer = connection.complete(history, tools=TOOLS)
    assert (answer.text, answer.usage.prompt_tokens) == ("So.", 9)
    assert answer.calls == (llm.ToolCall("c1", "workspace_inspect", ITEM["arguments"]),)
    body = model.requests[-1][2]
    assert [item["type"] for item in body["input"]][2:4] == ["function_call", "function_call_output"]
    assert body["store"] is False and body["tools"][0]["name"] == "workspace_inspect"


def test_a_server_that_demands_reasoning_gets_the_field_for_every_call(model):
    history = after_a_call(model, connection := connect(model))
    del history[2]["reasoning_content"]
    model.replies = [Raw({"error": "reasoning_content must be passed back"}, 400)]
    connection.complete(history)
    assert "reasoning_content" in model.prompts[-1]["messages"][2]


@pytest.mark.parametrize(("template", "is_sent"), [("message.reasoning_content", True), ("reasoning_mode", False)])
def test_reasoning_goes_back_if_the_template_has_a_place_for_it(model, template, is_sent):
    model.pages["/props"] = {"chat_template": template}
    connection = connect(model)
    connection.complete(after_a_call(model, connection))
    assert ("Look first." in json.dumps(model.prompts[-1])) is is_sent


def test_ollama_gets_reasoning_as_thinking(model):
    history = after_a_call(model, connect(model))
    reply = Raw('{"message": {"content": "Hi."}, "done": true, "prompt_eval_count": 9, "prompt_eval_cached_count": 7}')
    model.pages = {"/v1/models": {"data": [{"id": "m"}]}, "/api/ps": {"models": []}, "/api/chat": reply}
    assert connect(model).complete(history).usage.read_tokens == 2
    body = next(body for path, _, body in model.requests if path == "/api/chat")
    assert body["messages"][2]["thinking"] == "Look first."


def test_llama_cpp_gets_the_effort_for_its_template_too(model):
    connect(model, reasoning_effort="high").complete(HELLO)
    assert model.prompts[-1]["chat_template_kwargs"] == {"reasoning_effort": "high"}


def failing_after(text, error):
    chunks = [{"choices": [{"delta": {"content": text}}]}, {"error": {"message": error}}]
    return Raw("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks))


@pytest.mark.parametrize(
    ("error", "is_garbled"),
    [("a wording that nobody has seen yet", True), ("no tool named x", True), ("CUDA error: out of memory", False)],
)
@pytest.mark.parametrize("text", ["So.", ""])
def test_an_error_while_the_model_may_be_calling_is_blamed_on_the_call(model, text, error, is_garbled):
    model.replies = [failing_after(text, error)]
    with pytest.raises(Refusal) as raised:
        connect(model).complete(HELLO, tools=TOOLS)
    assert isinstance(raised.value, llm.Garbled) is is_garbled


@pytest.mark.parametrize(
    ("text", "error"), [("So.", "unexpected end of JSON input"), ("word " * 60, "Failed to parse input at pos 9")]
)
def test_a_call_that_the_server_could_not_parse_because_it_was_cut_is_a_cut(model, text, error):
    model.replies = [failing_after(text, error)]
    assert connect(model).complete(HELLO, tools=TOOLS, max_tokens=50).finish == "length"


@pytest.mark.parametrize(
    ("setting", "context", "cap"),
    [("default", 4096, 4096), ("default", 32_768, 16_384), ("default", 262_144, 32_768), (4096, 32_768, 4096)],
)
def test_the_reply_cap_grows_with_the_context_unless_the_user_set_one(model, setting, context, cap):
    model.context = context
    connect(model, max_output_tokens=setting).complete(HELLO)
    assert model.prompts[-1]["max_tokens"] == cap


def test_lm_studios_plugin_can_force_a_call_and_keep_the_tools():
    options = PLUGIN.body({"messages": HELLO, "tools": TOOLS, "tool_choice": "required"})["options"]
    assert options["rawTools"] == {"type": "toolArray", "tools": TOOLS, "force": True}
