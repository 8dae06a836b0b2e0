"""Our client against real Ollama and llama-server. `.ci/model-servers` runs these."""

import json

import pytest

from agentic_workspace import llm
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.llm import health
from tests.model_servers import puppet
from tests.model_servers.conftest import free_port, serving
from tests.support import eventually, needs

pytestmark = [pytest.mark.model_servers, needs("ollama", "llama-server")]

HELLO = [{"role": "user", "content": "Hello"}]
MAKE = {"action": "create", "path": "a.txt", "content": "made"}
CALL = ["<tool_call>", "\n" + json.dumps({"name": "workspace_edit", "arguments": MAKE}) + "\n", "</tool_call>"]
DONE = ["It is", " there."]
FIELDS = {"type": "object", "properties": {name: {"type": "string"} for name in MAKE}}
TOOLS = llm.tool_specs([{"name": "workspace_edit", "inputSchema": FIELDS}])
JINJA = """{% for tool in tools or [] %}{{ tool | tojson }}
{% endfor %}{% for message in messages %}GUARD<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% if messages[-1].role == "tool" %}<|again|>{% endif %}{% endif %}"""
PLAIN = JINJA.replace("GUARD", "")


def connect(url, **settings):
    return llm.connect(Settings(model_url=url, **settings))


def run(project, *flags):
    done = project.cli("run", "Add a file", "--mode=auto", "--output=json", "--set=guided=off", *flags, ok=None)
    return json.loads(done.stdout)


def loaded_context(connection):
    return connection.server.request("/api/ps")["models"][0]["context_length"]


def test_a_task_through_a_cold_ollama(ollama, project):
    url = ollama(CALL, DONE)
    ollama(["Older"], name="poet", tools=False)
    assert "problem" not in [each.level for each in health.findings(connect(url))]
    result = run(project, f"--set=model_url={url}")
    assert (result["exitCode"], result["text"], project["a.txt"]) == (0, "It is there.", b"made")
    assert loaded_context(connect(url)) == 16_384


def test_ollama_never_cuts_a_prompt(ollama):
    connection = connect(ollama(DONE), context_tokens=2048)
    with pytest.raises(llm.Overflow):
        connection.complete([{"role": "user", "content": "1" * 3000}])
    whole = connection.complete([{"role": "user", "content": "1" * 1900}])
    assert whole.text == "It is there." and whole.usage.prompt_tokens > 1900 and loaded_context(connection) == 2048


def test_ollama_is_asked_for_no_more_than_the_model_takes(ollama):
    connection = connect(ollama(DONE, extra="PARAMETER num_ctx 99999"))
    assert connection.complete(HELLO).text and connection.context == loaded_context(connection) == puppet.CONTEXT


def test_ollama_loads_and_unloads_on_request(ollama):
    connection = connect(ollama(DONE))
    assert connection.server.load("puppet", 9216).context == loaded_context(connection) == 9216
    connection.server.unload("puppet")
    assert eventually(lambda: not connection.server.pick().loaded)


def test_the_modelfiles_sampling_holds_unless_the_user_says_otherwise(ollama):
    url = ollama(DONE, extra="PARAMETER temperature 500\nPARAMETER top_p 1")
    assert connect(url, seed=1).complete(HELLO, max_tokens=20).text != "It is there."
    assert connect(url, seed=1, temperature=0.1).complete(HELLO, max_tokens=20).text == "It is there."


def test_ollamas_error_in_mid_stream_is_kept(ollama):
    broken = ["So.", "<tool_call>", "<function=workspace_edit><parameter=path>a</function>", "</tool_call>"]
    with pytest.raises(llm.Garbled, match="XML syntax error"):
        connect(ollama(broken, extra="RENDERER qwen3-coder\nPARSER qwen3-coder")).complete(HELLO, tools=TOOLS)


@pytest.mark.parametrize(
    "call", ['{"name": "workspace_edit", "arguments": {"a": }}', '{"name": "no", "arguments": {}}']
)
def test_a_call_that_ollama_cannot_read_is_never_a_success(ollama, project, call):
    result = run(project, f"--set=model_url={ollama(['<tool_call>', call, '</tool_call>'])}")
    assert result["exitCode"] == 1 and "empty" not in result["reason"] and not project.files()


def test_an_ollama_model_without_tools_is_told_of_them_in_text(ollama, project):
    run(project, f"--set=model_url={ollama(CALL, tools=False)}", "--max-rounds=2")
    assert project["a.txt"] == b"made"


@pytest.mark.parametrize("thinking", ["on", "off"])
def test_ollama_takes_the_thinking_setting_for_a_model_that_cannot_think(ollama, thinking):
    assert connect(ollama(DONE), thinking=thinking, reasoning_effort="low").complete(HELLO).text == "It is there."


@pytest.mark.parametrize("server", ["ollama", "llama"])
@pytest.mark.parametrize("protocol", ["chat", "responses"])
def test_a_task_through_a_named_provider(request, project, server, protocol):
    url = request.getfixturevalue(server)(CALL, DONE, **{"template": PLAIN} if server == "llama" else {})
    home.config_dir().mkdir(parents=True, exist_ok=True)
    home.config_file().write_text(f"[providers.near]\nurl = '{url}'\nprotocol = '{protocol}'")
    result = run(project, "--provider=near", "--set=tool_profile=core")
    assert (result["exitCode"], result["text"], project["a.txt"]) == (0, "It is there.", b"made"), result


@pytest.mark.parametrize("server", ["ollama", "llama"])
def test_a_cut_is_seen(request, server):
    url = request.getfixturevalue(server)(CALL, **{"template": PLAIN} if server == "llama" else {})
    assert connect(url).complete(HELLO, tools=TOOLS, max_tokens=2).finish == "length"


def test_llama_gives_the_figures_of_an_overflow(llama):
    with pytest.raises(llm.Overflow) as raised:
        connect(llama(DONE, template=PLAIN)).complete([{"role": "user", "content": "1" * 17_000}])
    assert raised.value.context == 16_384 and raised.value.prompt_tokens > 17_000


def test_a_template_that_wants_alternating_roles_gets_them(llama):
    guard = "{% if message.role == 'user' and not loop.first and loop.previtem.role == 'tool' %}"
    guard += "{{ raise_exception('Roles must alternate') }}{% endif %}"
    connection = connect(llama(DONE, template=JINJA.replace("GUARD", guard)))
    call = llm.Completion(calls=(llm.ToolCall("a", "workspace_edit", "{}"),)).message()
    history = [*HELLO, call, {"role": "tool", "content": "ok", "tool_call_id": "a"}, *HELLO]
    assert connection.complete(history, tools=TOOLS).text == "It is there."
    assert connection.server.cures[connection.model.id] == {"alternating roles"}


def test_a_template_without_tools_is_noticed(llama, project):
    template = "{% for each in messages %}<|im_start|>{{ each.role }}\n{{ each.content }}<|im_end|>\n{% endfor %}"
    url = llama(CALL, template=template)
    assert not connect(url).model.takes_tools
    run(project, f"--set=model_url={url}", "--max-rounds=2")
    assert project["a.txt"] == b"made"


def test_a_sleeping_llama_is_woken(llama):
    connection = connect(url := llama(DONE, template=PLAIN, flags=["--sleep-idle-seconds", "1"]))
    assert eventually(lambda: connection.server.request("/props")["is_sleeping"])
    assert connect(url).complete(HELLO).text == "It is there."


def test_llama_keeps_a_warmed_prefix(llama):
    connection = connect(llama(DONE, template=PLAIN, flags=["--parallel", "2"]))
    system = {"role": "system", "content": "1" * 2000}
    connection.warm([system], tools=TOOLS)
    usage = connection.complete([system, *HELLO], tools=TOOLS).usage
    assert usage.cached_tokens > 2000
    assert 0 < usage.read_tokens < 100
    assert connection.slots == 2


@pytest.mark.parametrize("flags", [[], ["--spec-type", "ngram-simple"]])
def test_doctor_knows_whether_llama_drafts(llama, flags):
    tips = [each.cure for each in health.findings(connect(llama(DONE, template=PLAIN, flags=flags)))]
    assert any("--spec-type" in tip for tip in tips) is not bool(flags)


def test_llama_renders_the_reasoning_that_is_sent_back(llama):
    connection = connect(llama(DONE, template=JINJA.replace("GUARD", "{{ message.reasoning_content or '' }}")))
    call = llm.Completion(calls=(llm.ToolCall("a", "workspace_edit", "{}"),)).message()
    result = {"role": "tool", "content": "ok", "tool_call_id": "a"}
    histories = ([*HELLO, call | extra, result] for extra in ({}, {"reasoning_content": "1" * 500}))
    without, with_it = (connection.complete(history, tools=TOOLS).usage.prompt_tokens for history in histories)
    assert with_it - without >= 500


def test_llamas_router_says_what_a_models_template_lacks(tmp_path):
    (folder := tmp_path / "models").mkdir()
    template = "{% for each in messages %}<|im_start|>{{ each.role }}\n{{ each.content }}<|im_end|>\n{% endfor %}"
    for name in ("one", "two"):
        puppet.make(folder / f"{name}.gguf", DONE, template=template)
    port = free_port()
    words = ["llama-server", "--models-dir", folder, "--host", "127.0.0.1", "--port", str(port), "-t", "1"]
    with serving(words, port, tmp_path / "router.log") as url:
        connection = connect(url, model="two")
        assert connection.complete(HELLO, tools=TOOLS).text == "It is there."
        assert not connection.model.takes_tools
        assert [each.id for each in connection.server.models() if each.loaded] == ["two"]
