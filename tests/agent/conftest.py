import pytest

from agentic_workspace import llm
from agentic_workspace.agent.guided.intents import TOPICS
from agentic_workspace.agent.loop import Loop
from agentic_workspace.llm import server
from tests.agent.calc import CALC, TESTS
from tests.features.web.sites import names, site, sites  # noqa: F401
from tests.scripted import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(server, "RETRY_SECONDS", ())
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def seen():
    """Every event of the loop."""
    return []


@pytest.fixture
def looping(project, model, seen):
    """Makes a loop on the real tools, whose model gives `replies`."""

    def make(*replies, mode="auto", check=None, tests="", **settings):
        model.replies = list(replies)
        session = project.session(mode, model_url=model.url, **settings).session
        return Loop(llm.connect(session.source.settings()), session, on_event=seen.append, check=check, tests=tests)

    return make


@pytest.fixture
def guided(looping, project, model, monkeypatch):
    # The machine's own pytest may have plugins that are slow, or write files.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("AGENTIC_INHERIT_ENVIRONMENT", "on")
    project["calc.py"], project["test_calc.py"] = CALC, TESTS

    def make(*replies, kind="repair", route=None, files=(), forbids="nothing", **settings):
        model.answers |= {"asks_to": route if route in TOPICS else kind, "forbids": forbids, "files": list(files)}
        model.answers |= dict.fromkeys(("edit", "job"), route)
        return looping(*replies, **{"guided": "on"} | settings)

    return make
