"""Discovery, at injected addresses only."""

import sys

import pytest

from agentic_workspace import llm
from agentic_workspace.apps.chat import models
from agentic_workspace.apps.chat.models import Product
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
    return Product("Studio", server.url, program, (), "studio start")


@pytest.fixture
def closed():
    with ScriptedModel() as server:
        return server


def test_it_finds_the_server_and_sends_it_no_token(project, model, closed, monkeypatch):
    monkeypatch.setenv("LM_API_TOKEN", "private")
    source = Source(project.root)
    assert models.connect(source, User(), [product(closed), product(model)]).model.id == "scripted"
    # Sub-agents, research and /doctor connect by the settings, and /model looks again.
    assert llm.connect(source.settings()).server.url == models.find_server(source)[0].url == model.url
    assert "private" not in str(model.requests)


def test_a_blank_address_counts_as_unset(project, model):
    assert models.find_server(Source(project.root, {"model_url": ""}), [product(model)])[0].url == model.url
    assert llm.ModelServer.configured(Settings(model_url="")).url == Settings().model_url


def test_it_offers_ollamas_largest_model(source, model):
    sizes = {"small": 10**9, "big": 9 * 10**9}
    model.pages = {
        "/v1/models": {"data": [{"id": name} for name in sizes]},
        "/api/ps": {"models": []},
        "/api/tags": {"models": [{"name": name, "size": size} for name, size in sizes.items()]},
    }
    assert models.connect(source(), User()).model.id == "big"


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
