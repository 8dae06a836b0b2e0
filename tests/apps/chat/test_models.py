"""Discovery, at injected addresses only."""

import sys

import pytest

from agentic_workspace import llm
from agentic_workspace.apps.chat import models
from agentic_workspace.apps.setup import choosing, servers
from agentic_workspace.apps.setup.servers import Product
from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.errors import Refusal
from tests.scripted import Raw, ScriptedModel


class User:
    def __init__(self, agrees=True):
        self.agrees, self.heard = agrees, []
        self.note = self.warn = self.heard.append

    def confirm(self, question):
        self.heard.append(question)
        return self.agrees


def studio(model, most=10**6, **entries):
    """LM Studio, with each model as (gigabytes, trained for tools, loaded context), and memory for `most` tokens."""
    loaded = {key: entry[2] for key, entry in entries.items()}

    def describe(key, size, trained, _):
        instances = [{"id": key, "config": {"context_length": loaded[key]}}] if loaded[key] else []
        facts = {"size_bytes": size * 10**9, "max_context_length": 32_768, "loaded_instances": instances}
        return {"key": key, "type": "llm", "capabilities": {"trained_for_tool_use": trained}, **facts}

    def load(body):
        if body["context_length"] > most:
            return Raw({"error": "out of memory"}, 400)
        return loaded.update({body["model"]: body["context_length"]}) or {}

    model.pages = {
        "/v1/models": {"data": []},
        "/api/v1/models": lambda body: {"models": [describe(key, *entry) for key, entry in entries.items()]},
        "/api/v1/models/load": load,
        "/api/v1/models/unload": lambda body: loaded.update({body["instance_id"]: 0}) or {},
    }
    return loaded


def product(server, program="no-such-program"):
    return Product("Studio", server.url, program, "studio start")


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    def give(gigabytes):
        monkeypatch.setattr(choosing, "memory_bytes", lambda: gigabytes * 2**30)

    give(32)
    return give


@pytest.fixture
def closed():
    with ScriptedModel() as server:
        return server


def test_it_finds_the_server_and_sends_it_no_token(project, model, closed, monkeypatch):
    monkeypatch.setenv("LM_API_TOKEN", "private")
    source = Source(project.root)
    assert models.connect(source, User(), [product(closed), product(model)]).model.id == "scripted"
    # Sub-agents, research and /doctor connect by the settings, and /model looks again.
    assert llm.connect(source.settings()).server.url == servers.find_server(source)[0].url == model.url
    assert "private" not in str(model.requests)


def test_a_blank_address_counts_as_unset(project, model):
    assert servers.find_server(Source(project.root, {"model_url": ""}), [product(model)])[0].url == model.url
    assert llm.ModelServer.configured(Settings(model_url="")).url == Settings().model_url


@pytest.mark.parametrize(("gigabytes", "chosen"), [(32, "big"), (8, "small")])
@pytest.mark.parametrize("agrees", [True, False])
def test_it_takes_ollamas_largest_model_that_fits(source, model, memory, gigabytes, chosen, agrees):
    memory(gigabytes)
    sizes = {"small": 10**9, "big": 9 * 10**9}
    model.pages = {
        "/v1/models": {"data": [{"id": name} for name in sizes]},
        "/api/ps": {"models": []},
        "/api/tags": {"models": [{"name": name, "size": size} for name, size in sizes.items()]},
    }
    assert models.connect(source(), User(agrees)).model.id == chosen


def test_not_installed_not_running_and_no_model_are_told_apart(project, model, closed):
    studio(model)
    cases = {"not installed": product(closed), "not running.*studio start": product(closed, sys.executable)}
    for words, case in (cases | {"has no model": product(model)}).items():
        with pytest.raises(Refusal, match=words):
            models.connect(Source(project.root), User(), [case])


def test_an_address_that_was_set_is_the_only_one_tried(project, model, closed):
    with pytest.raises(Refusal, match="No model server answers"):
        models.connect(Source(project.root, {"model_url": closed.url}), User(), [product(model)])
    assert not model.requests


def test_it_picks_the_loaded_tool_trained_model(source, model):
    studio(model, prose=(9, False, 8192), coder=(2, True, 8192))
    assert models.connect(source(), user := User()).model.id == "coder" and not user.heard


def test_it_offers_the_best_on_disk_and_loads_nothing_unasked(source, model):
    loaded = studio(model, prose=(20, False, 0), small=(2, True, 0), big=(9, True, 0))
    with pytest.raises(Refusal, match="no model loaded"):
        models.connect(source(), User(agrees=False))
    assert not any(loaded.values())
    assert models.connect(source(), User()).context == loaded["big"] == 16_384


def test_it_offers_a_reload_when_the_context_is_small(source, model):
    studio(model, coder=(2, True, 4096))
    assert models.connect(source(), user := User(agrees=False)).context == 4096 and "Reload" in user.heard[0]
    assert models.connect(source(), User()).context == 16_384


def test_model_switches_and_loads_and_a_failed_load_is_put_back(chat, model):
    loaded = studio(model, most=20_000, one=(2, True, 8192), two=(3, True, 0))
    out = chat("/model two 12k", "/model 32k", "/model 64k", "/model three", "Hello").out
    assert loaded == {"one": 8192, "two": 12_288} and model.prompts[0]["model"] == "two"
    assert "out of memory" in out and "32,768 tokens at most" in out and "no model three" in out


def test_a_found_server_that_wants_a_token_is_not_called_absent(project, model, closed):
    model.pages = {"/v1/models": Raw({"error": "no"}, 401)}
    with pytest.raises(Refusal, match=r"wants a token.*model_url"):
        models.connect(Source(project.root), User(), [product(closed), product(model)])


@pytest.mark.parametrize(
    ("gigabytes", "name"), [(4, "qwen3:1.7b"), (8, "qwen3:4b"), (16, "qwen3:8b"), (24, "gpt-oss"), (64, "qwen3-coder")]
)
def test_with_nothing_installed_it_recommends_what_fits(project, closed, memory, gigabytes, name):
    memory(gigabytes)
    ollama = servers.OLLAMA._replace(url=closed.url, program="no-such-program")
    with pytest.raises(Refusal, match=f"ollama pull {name}"):
        models.connect(Source(project.root), User(), [ollama])


def test_a_server_with_no_model_that_fits_is_told_what_to_download(source, model, memory):
    memory(8)
    loaded, user = studio(model, big=(20, True, 0), bigger=(40, True, 0)), User()
    with pytest.raises(Refusal, match="no model loaded"):
        models.connect(source(), user)
    assert "lms get qwen/qwen3-4b" in user.heard[0]
    assert not any(loaded.values())


def test_the_user_picks_where_the_server_does_not_say_which_model_runs(source, model):
    model.pages = {"/v1/models": {"data": [{"id": "first"}, {"id": "running"}]}}
    user = User()
    user.choose = lambda question, options: options[1]
    assert models.connect(source(), user).model.id == "running"
