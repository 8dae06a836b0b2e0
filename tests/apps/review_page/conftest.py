import http.client
import json
import shutil
import socket
import threading

import pytest
import uvicorn

from agentic_workspace.apps.review_page import app
from agentic_workspace.apps.review_page.backend import Backend
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.dispatch.approvals import ApprovalStore

SECRET = "the-secret"


class Served:
    """The real app on a real port."""

    def __init__(self, project):
        self.project = project
        self.approvals = ApprovalStore(project.store, Settings())
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.link = f"http://127.0.0.1:{self.port}/#{SECRET}"
        built = app.build(Backend(project.root, project.root), self.port, SECRET)
        self.server = uvicorn.Server(uvicorn.Config(built, lifespan="off", ws="none", log_config=None))
        self.thread = threading.Thread(target=self.server.run, args=([self.listener],))
        self.thread.start()

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {name: value for name, value in ({"Authorization": f"Bearer {SECRET}"} | headers).items() if value}
        if isinstance(body, dict):
            body = json.dumps({"folder": home.folder_key(self.project.root)} | body)
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def get(self, path):
        response = self.send(f"{path}&folder={home.folder_key(self.project.root)}")
        assert response.status == 200, response.text
        return json.loads(response.text)

    def propose(self, title, *steps):
        return self.project.session("plan")("plan", "propose", title=title, steps=list(steps or ["Do it"])).id("plan")

    def stage(self, name, content="x\n"):
        return self.project.session("manual")("edit", "create", path=name, content=content).id("approval")

    def status(self, id):
        return self.approvals.get(id).status


@pytest.fixture
def served(project):
    made = Served(project)
    yield made
    made.server.should_exit = True
    made.thread.join()
    made.listener.close()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, served):
    """Fails the test on a script error, a breach of the CSP, or a request to anywhere else."""
    context = chromium.new_context(viewport={"width": 1200, "height": 720})
    made, faults = context.new_page(), []
    made.on("pageerror", faults.append)
    made.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
    made.on("request", lambda request: f":{served.port}/" in request.url or faults.append(request.url))
    yield made
    context.close()
    assert not faults
