from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client

from agentic_workspace.apps.mcp.app import build
from agentic_workspace.apps.mcp.calls import Calls
from tests.support import StdioCaller


@pytest.fixture(params=["legacy", "auto"])
def era(request):
    return request.param


@pytest.fixture
def connect(project):
    """Like `project.serve`, in this process."""
    with ExitStack() as stack:

        def connected(mode="auto", *, era="legacy", client=None, session=None, **settings):
            server = build(Calls(session or project.session(mode, **settings).session))
            portal = stack.enter_context(start_blocking_portal())
            connection = portal.wrap_async_context_manager(Client(server, mode=era, **(client or {})))
            return StdioCaller(portal, stack.enter_context(connection))

        yield connected
