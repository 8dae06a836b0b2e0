import pytest


@pytest.fixture(autouse=True)
def servers(private_home, monkeypatch):
    """A receipt's one second is a promise to the user. Here it would only make the result depend on the machine."""
    monkeypatch.delenv("AGENTIC_LANGUAGE_SERVERS")
    monkeypatch.setattr("agentic_workspace.features.navigation.problems.RECEIPT_SECONDS", 20)
