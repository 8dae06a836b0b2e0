import os
import sys

import psutil
import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.browser import health, programs
from tests.support import eventually, needs

pytest.importorskip("playwright")


def test_a_missing_browser_or_extra_gets_the_install_command(project, browse, monkeypatch):
    monkeypatch.setattr(programs, "NAMES", ())
    monkeypatch.setattr(programs, "PLACES", {})
    assert " install " in browse()("open", url="a.html").refused("UNAVAILABLE").text
    [finding] = health.findings(project.root, Settings(browser_enabled=True))
    assert finding.level == "problem" and " install " in finding.cure
    assert health.findings(project.root, Settings())[0].level == "note"
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "install playwright" in browse()("read").refused("UNAVAILABLE").text


def test_a_program_in_the_workspace_is_never_the_browser(project, browse):
    project["chrome"] = "#!/bin/sh\n"
    (project.root / "chrome").chmod(0o755)
    browse(browser_executable=str(project.root / "chrome"))("open", url="a.html").refused("UNAVAILABLE")


def test_a_program_that_is_no_browser_is_named(project, browse):
    project["a.html"] = "Hello"
    call = browse(browser_executable=sys.executable)
    assert "did not start" in call("open", url="a.html").refused("UNAVAILABLE").text
    call("read").refused("NOT_FOUND")


@needs("chromium")
def test_closing_forgets_everything(project, browse, site):
    assert health.findings(project.root, Settings(browser_enabled=True))[0].level == "ok"
    url, call = site.page("/a", "Hello", Set_Cookie="seen=1; Max-Age=999"), browse(allow_private_network="on")
    for action in ("open", "open", "close", "open", "close"):
        call(action, url=url).ok()
    assert [visit.headers.get("cookie") for visit in site.visits if visit.path == "/a"] == [None, "seen=1", None]
    call("read").refused("NOT_FOUND")


@needs("chromium")
def test_the_browser_and_its_profile_end_with_a_killed_server(project):
    project["a.html"] = "Hello"
    before = set(psutil.Process().children())
    call = project.serve(browser_enabled="on", reply_seconds=90, web_allowed_domains="127.0.0.1")
    assert "Hello" in call("browser", "open", url="a.html").ok().text
    assert call("browser", "screenshot", image=True).images[0].mime_type == "image/png"
    [server] = set(psutil.Process().children()) - before
    family = server.children(recursive=True)
    words = (word for process in family[:4] for word in process.cmdline())
    profile = next(word.partition("=")[2] for word in words if word.startswith("--user-data-dir="))
    assert os.path.isdir(profile)
    server.kill()
    assert eventually(lambda: not any(map(_alive, family)) and not os.path.exists(profile))


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
