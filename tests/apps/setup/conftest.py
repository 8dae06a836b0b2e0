import pytest

from agentic_workspace.base.settings import config_file


@pytest.fixture(autouse=True)
def configured_model(private_home, model):
    """With no address set, `doctor` and `attach` would look for a server on the usual ports."""
    config_file.save("model_url", model.url)
