import re

import pytest

from tests.features.web.sites import names, private_site, site, sites  # noqa: F401


@pytest.fixture(scope="module")
def shared_root(tmp_path_factory):
    """One folder, and so one browser, for a module: starting it is most of a test's time."""
    from agentic_workspace.features.browser import session

    yield tmp_path_factory.mktemp("browser").resolve() / "my site"
    session.close_all()


@pytest.fixture
def project(shared_root):
    import shutil

    from tests.support import Project

    shutil.rmtree(shared_root, ignore_errors=True)
    made = Project(shared_root)
    yield made
    made.close()


@pytest.fixture
def browse(project):
    def caller(mode="auto", **settings):
        call = project.session(mode, browser_enabled="on", **{"reply_seconds": 45} | settings)
        return lambda action, **fields: call("browser", action, **fields)

    return caller


@pytest.fixture
def ref():
    return lambda answer, name: re.search(rf'\[(\w+) \w+ "{name}"', answer.text)[1]
