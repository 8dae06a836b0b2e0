import pytest

from agentic_workspace import llm
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import health
from tests.scripted import Raw


def connect(server, /, **settings):
    return llm.connect(Settings(model_url=server.url, **settings))


def lm_studio(model, **loaded):
    """Two chat models and an embedding one. `loaded` gives contexts by key."""

    def entry(key, trained):
        instances = [{"id": f"{key}:1", "config": {"context_length": loaded[key]}}] if key in loaded else []
        facts = {"type": "llm", "max_context_length": 131072, "capabilities": {"trained_for_tool_use": trained}}
        return {"key": key, "loaded_instances": instances, **facts}

    embedding = {"key": "vectors", "type": "embedding", "loaded_instances": [{"id": "vectors"}]}
    model.pages = {
        "/v1/models": {"data": [{"id": "poet"}, {"id": "coder"}]},
        "/api/v1/models": lambda body: {"models": [embedding, entry("poet", False), entry("coder", True)]},
        "/api/v1/models/load": lambda body: loaded.update({body["model"]: body["context_length"]}) or {},
        "/api/v1/models/unload": lambda body: {"freed": loaded.pop(body["instance_id"].removesuffix(":1"))},
    }


def test_lm_studio_gives_the_loaded_tool_trained_model_and_its_loaded_context(model):
    lm_studio(model, poet=2048, coder=16384)
    found = connect(model)
    assert (found.server.kind, found.model.id, found.context) == ("lmstudio", "coder", 16384)
    assert [each.trained_for_tool_use for each in found.server.models()] == [False, True]


def test_loading_replaces_the_loaded_copy(model):
    lm_studio(model, coder=4096)
    server = llm.ModelServer(model.url)
    assert server.load("coder", 8192).context == 8192
    posts = [path for path, _, body in model.requests if body]
    assert posts == ["/api/v1/models/unload", "/api/v1/models/load"]
    server.unload("coder")
    with pytest.raises(Refusal, match=r"no model loaded.*config set model coder"):
        server.pick()
    with pytest.raises(Refusal, match=r"no model poit.*config set model poet"):
        server.pick("poit")


def test_llama_cpp_cannot_be_told_to_load(model):
    with pytest.raises(Refusal, match="UNSUPPORTED"):
        llm.ModelServer(model.url).load("scripted", 8192)


PLAIN = {"/v1/models": {"data": [{"id": "m:latest"}]}}
OLDER = {"id": "m", "state": "loaded", "loaded_context_length": 6000, "max_context_length": 9000}
SHOWN = {"capabilities": ["tools"], "model_info": {"general.architecture": "x", "x.context_length": 65536}}
LLAMA = {"/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx_train": 9000}}]}}


@pytest.mark.parametrize(
    ("pages", "kind", "context"),
    [
        ({**PLAIN, "/api/v1/models": {"error": "Unexpected"}, "/api/v0/models": {"data": [OLDER]}}, "lmstudio", 6000),
        ({"/api/v0/models": {"data": [OLDER]}}, "lmstudio", 6000),
        ({"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 32768}]}}, "vllm", 32768),
        ({"/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": 3000, "n_ctx_train": 9000}}]}}, "other", 3000),
        ({**LLAMA, "/props": {"default_generation_settings": {"n_ctx": 5000}}}, "llama.cpp", 5000),
        ({**PLAIN, "/api/ps": {"models": [{"name": "m:latest", "context_length": 9000}]}}, "ollama", 9000),
        ({**PLAIN, "/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]}}, "ollama", 16384),
        ({**PLAIN, "/api/ps": {"models": []}, "/api/show": SHOWN}, "ollama", 16384),
        ({**PLAIN, "/api/ps": {"models": []}, "/api/show": {"parameters": "num_ctx   12000"}}, "ollama", 12000),
        (PLAIN, "other", 8192),
    ],
)
def test_the_context_is_the_loaded_one(model, pages, kind, context):
    model.pages = pages
    for found in (connect(model), connect(model, model="m")):
        assert (found.server.kind, found.context) == (kind, context)


def test_a_model_that_a_request_loads_is_asked_for_its_context_again(model):
    listed = {"id": "m", "owned_by": "llamacpp", "status": {"value": "sleeping"}}
    model.pages["/v1/models"] = lambda body: {"data": [listed | {"meta": {"n_ctx": 32768 * len(model.prompts)}}]}
    found = connect(model)
    found.complete([{"role": "user", "content": "Hello"}])
    assert found.context == 32768


def test_the_setting_lowers_the_context_but_cannot_raise_it(model):
    assert [connect(model, context_tokens=size).context for size in (4000, 90_000)] == [4000, 8192]


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_address_may_be_spelt_in_the_usual_ways(model, ending):
    assert llm.ModelServer(model.url.removesuffix("/v1") + ending).pick().id == "scripted"


def test_an_unreachable_server_is_named(model):
    model.close()
    with pytest.raises(llm.Unreachable, match=f"UNAVAILABLE: .*{model.url}"):
        connect(model)


def test_something_else_on_the_port_is_told_apart(model):
    model.pages["/v1/models"] = Raw("<html>")
    with pytest.raises(Refusal, match="is no model server"):
        connect(model)


def test_doctor_names_each_problem(model):
    def problems(**settings):
        found = health.findings(connect(model, **settings))
        return [finding.subject for finding in found if finding.level == "problem"]

    assert problems() == []
    lm_studio(model, poet=2048)
    assert problems(agent_model="gone") == ["model", "context", "agent_model"]
    assert not model.prompts


def test_ollama_is_given_the_context_and_may_not_cut_the_prompt(model):
    reply = Raw('{"message": {"content": "Hi."}, "done": false}\n{"message": {}, "done": true, "eval_count": 2}\n')
    model.pages = {**PLAIN, "/api/ps": {"models": []}, "/api/show": SHOWN, "/api/chat": reply}
    assert connect(model, context_tokens=90_000).complete([{"role": "user", "content": "Hello"}]).text == "Hi."
    body = next(body for path, _, body in model.requests if path == "/api/chat")
    assert body["options"] == {"num_ctx": 65536, "num_predict": 32768} and body["truncate"] is body["shift"] is False
    connect(model).complete([{"role": "user", "content": "Hello"}], schema={"type": "object"})
    assert [body["options"].get("repeat_penalty") for path, _, body in model.requests if path == "/api/chat"] == [
        None,
        1,
    ]


def test_a_password_with_a_space_is_not_shown():
    assert llm.ModelServer("http://me:two words@127.0.0.1:1/v1").url == "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("facts", "small"),
    [
        ({"id": "SmolLM3-3B"}, True),
        ({"id": "gemma-3n-e4b-it"}, True),
        ({"id": "SmolLM2-135M-Instruct"}, True),
        ({"id": "ministral-3:8b", "params": "8.9B"}, True),
        ({"id": "granite-4-h-tiny", "params": "64x994M", "size_bytes": 4_230_000_000}, True),
        ({"id": "granite-4-h-tiny", "params": "64x994M", "size_bytes": 7_390_000_000, "bits": 8}, True),
        ({"id": "x", "size_bytes": 2_000_000_000}, True),
        ({"id": "big-70b", "trained_for_tool_use": False}, True),
        ({"id": "qwen3.5-9b"}, False),
        ({"id": "x", "params": "12B-A2.5B"}, False),
        ({"id": "mixtral-8x7b"}, False),
        ({"id": "mixtral-8x7b", "size_bytes": 26_000_000_000}, False),
        ({"id": "devstral-4bit"}, False),
        ({"id": "glm-4-chat-1m"}, False),
        ({"id": "tiny-3b-draft-for", "params": "27B"}, False),
    ],
)
def test_which_models_are_small(facts, small):
    assert llm.is_small(llm.Model(**facts)) is small


def test_an_unknown_server_with_several_models_is_not_guessed_at(model):
    model.pages = {"/v1/models": {"data": [{"id": "first"}, {"id": "running"}]}}
    with pytest.raises(Refusal, match=r"first, running.*config set model"):
        connect(model)


def test_a_routed_model_is_loaded_and_its_template_read_before_its_first_prompt(model):
    states = {"a": "unloaded", "b": "unloaded"}

    def listed(body):
        return {"data": [{"id": id, "owned_by": "llamacpp", "status": {"value": states[id]}} for id in states]}

    model.pages = {
        "/v1/models": listed,
        "/props?model=b": lambda body: states.update(b="loaded") or {},
        "/props?model=b&autoload=false": {"chat_template_caps": {"supports_tools": False}},
    }
    tools = llm.tool_specs([{"name": "workspace_inspect", "inputSchema": {}}])
    connect(model, model="b").complete([{"role": "user", "content": "Hello"}], tools=tools)
    assert "workspace_inspect" in model.said()
    assert not any("model=a" in path for path, _, _ in model.requests)
