import json
import os
import re
import subprocess
import urllib.request

import pytest

from agentic_workspace.base.settings import Source, config_file, home
from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.store import journal
from tests.support import PROGRAM, eventually
from tests.systems import WINDOWS, install


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Authorization": "", "Cookie": "secret=the-secret"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_the_users_own_page_gets_in(served, headers, status):
    id = served.propose("Private title")
    for path, body in (("/api/state", None), ("/api/decide", {"id": id, "accept": True})):
        response = served.send(path, body, **headers)
        assert response.status == status and "Private" not in response.text
    assert served.status(id) == "pending"


def test_every_answer_has_a_strict_policy_and_no_cookie(served):
    for path in ("/", "/static/page.js", "/api/state", "/missing"):
        response = served.send(path)
        policy = response.getheader("Content-Security-Policy")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert not response.getheader("Set-Cookie") and "the-secret" not in response.text
    assert served.send("/static/../app.py").status == 404


def test_a_decision_is_journaled_with_its_note(served):
    id = served.propose("Tidy")
    assert served.send("/api/decide", {"id": id, "accept": True, "note": "gently", "only": "a/**, b"}).status == 200
    assert served.approvals.get(id).only == ["a/**", "b"]
    assert next(journal.newest_first(served.project.store)).summary == "Accepted via review: Tidy (gently)"
    assert served.send("/api/decide", {"id": id, "accept": True}).status == 409


@pytest.mark.parametrize(
    ("change", "status"),
    [({"id": ""}, 404), ({"folder": "other"}, 409), ({"accept": "no"}, 400), ({"note": "n" * 200_000}, 413)],
)
def test_a_decision_must_name_the_id_and_folder_that_were_seen(served, change, status):
    id = served.propose("Tidy")
    assert served.send("/api/decide", {"id": id, "accept": True} | change).status == status
    assert served.status(id) == "pending"


def test_settings_change_for_this_folder_unless_asked(served, tmp_path):
    assert served.send("/api/setting", {"key": "permission_mode", "value": "auto"}).status == 200
    served.send("/api/setting", {"key": "allowed_executables", "value": "make, git", "everywhere": True})
    here, elsewhere = Source(served.project.root).settings(), Source(tmp_path).settings()
    assert (here.permission_mode, elsewhere.permission_mode) == ("auto", "plan")
    assert here.allowed_executables == elsewhere.allowed_executables == ("make", "git")
    hidden = served.send("/api/setting", {"key": "permission_mode", "value": "manual", "everywhere": True})
    assert "stays auto" in hidden.text
    for key, value in (("permission_mode", "yolo"), ("prompt_hooks", "x"), ("workspace", "relative")):
        assert served.send("/api/setting", {"key": key, "value": value}).status == 400


def test_after_a_change_of_folder_an_old_screen_decides_nothing(served, tmp_path):
    id = served.propose("Tidy")
    (other := tmp_path.resolve() / "other").mkdir()
    assert served.send("/api/setting", {"key": "workspace", "value": str(other)}).status == 200
    assert Source().root() == other and json.loads(served.send("/api/state").text)["name"] == "other"
    assert served.send("/api/decide", {"id": id, "accept": True}).status == 409


def test_history_hides_secrets_and_an_undo_spares_later_work_unless_forced(served, project):
    call = project.session()
    hidden = call("edit", "create", path="token.txt", content="hunter2\n").id("tx")
    config_file.save("secret_patterns", "token.txt")
    assert "hunter2" not in str(served.get(f"/api/item?view=history&id={hidden}"))
    id = call("edit", "create", path="a.txt", content="model\n").id("tx")
    project["a.txt"] = "mine\n"
    assert served.send("/api/undo", {"id": ""}).status == 400
    assert served.send("/api/undo", {"id": id}).status == 409 and project["a.txt"] == b"mine\n"
    assert served.send("/api/undo", {"id": id, "force": True}).status == 200 and "a.txt" not in project


def test_always_keeps_a_rule(served, project):
    id = project.session("manual")("command", "run", command="python3 -h").id("approval")
    assert served.send("/api/decide", {"id": id, "accept": True, "always": True}).status == 200
    assert Source(project.root).settings().approved_commands == ("python3 -h",)


def test_looking_makes_no_store(served):
    for view in ("pending", "history", "jobs", "boards", "journal"):
        assert served.get(f"/api/state?view={view}")["items"] == []
    assert ".agentic" not in served.project


def test_a_command_cannot_start_the_page(project, monkeypatch):
    monkeypatch.setenv(MARKER, "1")
    done = project.cli("review", "--no-open", ok=False)
    assert "Only the user" in done.stderr and "http" not in done.stdout


def test_a_busy_port_is_named(served):
    assert f"Port {served.port} cannot" in served.project.cli("review", "--port", str(served.port), ok=False).stderr


def test_the_secret_is_on_no_command_line_and_in_no_workspace_file(project, tmp_path):
    project.session("plan")("plan", "propose", title="Tidy", steps=["Do it"])
    seen, part = tmp_path / "seen", str(tmp_path / "part")
    spy = f"with open({part!r}, 'w') as file: print(ascii((sys.argv, os.environ)), file=file)"
    browser = install(tmp_path / "browser", f"import os, sys\n{spy}\nos.rename({part!r}, {str(seen)!r})")
    argv, env = [*PROGRAM, "-C", str(project.root), "review", "--open"], os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            address, secret = re.fullmatch(r"(http://127.0.0.1:\d+/)#(.{32})\n", process.stdout.readline()).groups()
            assert eventually(seen.exists) and secret not in seen.read_text()
            (launcher,) = home.state_dir().glob("review-*.html")
            assert secret in launcher.read_text() and (WINDOWS or launcher.stat().st_mode & 0o077 == 0)
            request = urllib.request.Request(f"{address}api/state", headers={"Authorization": f"Bearer {secret}"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                assert json.load(response)["waiting"] == 1
        finally:
            process.terminate()
    assert WINDOWS or not launcher.exists()  # There `terminate` leaves a program no time to clear up.
    assert not any(secret.encode() in path.read_bytes() for path in project.root.rglob("*") if path.is_file())
