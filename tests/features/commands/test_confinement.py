import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import health, sandbox
from agentic_workspace.store import seal
from tests.features.commands.helpers import script
from tests.support import PROGRAM, needs

confined = needs("bwrap")
TRY = """import os, sys
for attempt in sys.argv[1:]:
    try:
        print(eval(attempt))
    except OSError:
        print('blocked')
"""


@pytest.fixture
def call(project):
    return project.session(sandbox="require")


def attempts(call, *expressions):
    answer = script(call, TRY, *expressions).ok()
    assert answer.data["exitCode"] == 0, answer.text
    return answer.text.split("\n")[1 : 1 + len(expressions)]


@confined
def test_only_the_workspace_is_writable_less_what_is_protected(project, call, private_home):
    kept = [".env", "deep/er/a.pem", ".mcp.json", "lib/.git/config", "hooks/pre-commit"]
    for name in kept:
        project[name] = "mine"
    project[".gitignore"] = ".env\ndeep/\nlib/\n"
    project.git("init", "-q")
    project.git("config", "core.hooksPath", "hooks")
    others = [".git/hooks/x", ".agentic/x", "hooks/new", str(private_home / "x")]
    writes = [f"open({name!r}, 'w')" for name in kept + others]
    moves = ["os.remove('.env')", "os.rename('deep', 'x')", "os.rename('.git', 'x')", "os.link('.env', 'alias')"]
    assert set(attempts(call, *writes, *moves)) == {"blocked"}
    free = ["in.txt", "deep/er/b.txt", "/tmp/x", str(project.root.parent / "out.txt")]
    assert attempts(call, *(f"open({name!r}, 'w').write('x')" for name in free[:3])) == ["1"] * 3
    attempts(call, f"open({free[3]!r}, 'w')")
    assert all(project[name] == b"mine" for name in kept) and "../out.txt" not in project


@confined
def test_a_file_protected_since_the_last_command_is_protected(project, call):
    project["sub/a.txt"] = ""
    script(call, "pass")
    project["sub/new.key"] = "mine"
    assert attempts(call, "open('sub/new.key', 'w')") == ["blocked"]


@confined
def test_our_key_and_the_users_credentials_are_hidden(call, private_home):
    texts = {
        ".ssh/id": "hunter2",
        ".config/gh/hosts.yml": "hunter2",
        ".cargo/credentials": "hunter2",
        ".cargo/env": "x",
    }
    for name, text in (texts | {".npmrc": "loglevel=warn\n//x/:_authToken=hunter2\n"}).items():
        (private_home / name).parent.mkdir(parents=True, exist_ok=True)
        (private_home / name).write_text(text)
    paths = [*(private_home / name for name in [*texts, ".npmrc"]), seal.key_file()]
    seen = attempts(call, *(f"repr(open({str(path)!r}).read())" for path in paths))
    assert seen == ["blocked", "blocked", "''", "'x'", "blocked", "blocked"] and seal.key_file().exists()
    assert attempts(call, "open(os.environ['npm_config_userconfig']).read().split()") == ["['loglevel=warn']"]


@confined
def test_links_and_git_settings_in_the_workspace_uncover_nothing(project, call, private_home):
    (private_home / ".ssh").mkdir()
    (secret := private_home / ".ssh/id").write_text("hunter2")
    project.git("init", "-q")
    project.git("config", "core.hooksPath", str(secret))
    project[".venv/bin/x"] = ""
    (project.root / ".venv/bin/python").symlink_to(secret / "python")
    (project.root / "a.key").symlink_to(secret)
    assert attempts(call, f"open({str(secret)!r})", "open('a.key')") == ["blocked"] * 2


@confined
def test_a_protected_folder_is_closed_as_a_whole(project):
    project["vault/in/a"] = project["a.pem"] = ""
    call = project.session(sandbox="require", protected_patterns="vault/")
    assert attempts(call, "open('vault/in/new', 'w')", "open('a.pem', 'w').write('x')") == ["blocked", "1"]


@confined
def test_a_workspace_that_is_home_still_hides_the_key(project, call, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    monkeypatch.delenv("AGENTIC_HOME")
    project[".ssh/id"] = "hunter2"
    key, config = str(seal.key_file()), ".config/agentic-workspace/config.toml"
    tries = [f"open({key!r})", "open('.ssh/id')", f"open({config!r}, 'w')", "os.rename('.config', 'x')"]
    assert attempts(call, *tries) == ["blocked"] * 4


@confined
def test_no_capabilities_no_other_processes_and_no_sockets(project, call, monkeypatch):
    with tempfile.TemporaryDirectory() as home, socket.socket(socket.AF_UNIX) as agent:
        monkeypatch.setenv("HOME", home)
        agent.bind(path := os.path.join(home, "agent.sock"))
        agent.listen()
        seen = attempts(
            call,
            "[row.split()[1].strip('0') for row in open('/proc/self/status') if row.startswith(('CapEff', 'CapPrm'))]",
            f"os.kill({os.getpid()}, 0)",
            f"__import__('socket').socket({int(socket.AF_UNIX)}).connect({path!r})",
        )
    assert seen == ["['', '']", "blocked", "blocked"]


@confined
def test_the_network_can_be_turned_off(project, call):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"bool(__import__('socket').create_connection({server.getsockname()}))"
        assert attempts(call, connect) == ["True"]
        assert attempts(project.session(sandbox="require", sandbox_network=False), connect) == ["blocked"]


@pytest.mark.parametrize("mode", [pytest.param("require", marks=confined), "off"])
def test_accept_refuses_under_a_command_even_without_the_marker(project, mode, monkeypatch):
    checkout = os.path.dirname(os.path.dirname(sandbox.__file__))
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], sys.prefix, os.path.dirname(checkout)]))
    pending = project.session("manual")("command", "run", command="python -h").id("approval")
    code = """import os, subprocess, sys
del os.environ['AGENTIC_UNDER_COMMAND']
os.environ['AGENTIC_HOME'] = sys.argv[1]
sys.exit(subprocess.call(sys.argv[2:])) if os.name == 'nt' else os.execv(sys.argv[2], sys.argv[2:])"""
    call, program = project.session(sandbox=mode), [os.environ["AGENTIC_HOME"], *PROGRAM]
    assert "A command cannot" in script(call, code, *program, "config", "set", "permission_mode", "auto").text
    answer = script(call, code, *program, "accept", pending)
    assert answer.data["exitCode"] != 0 and pending in project.cli("pending").stdout
    assert mode == "require" or "A command cannot" in answer.text


@confined
def test_with_the_vcs_tool_off_no_command_writes_the_repository(project):
    call = project.session(sandbox="require", vcs_enabled=False)
    project["a.txt"] = "a"
    project.git("init", "-q")
    assert "a.txt" in call("command", "run", command="git status").text
    assert call("command", "run", command="git add .").data["exitCode"] != 0
    assert not project.git("ls-files")


@confined
def test_pip_installs_into_the_projects_virtualenv(project, call):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (site,) = project.root.glob(".venv/lib/*/site-packages")
    shutil.copytree(os.path.dirname(find_spec("pip").origin), site / "pip")
    with zipfile.ZipFile(project.root / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    answer = call("command", "run", command="python -m pip install --no-index tiny-1-py3-none-any.whl")
    assert answer.data["exitCode"] == 0 and answer.data["confined"], answer.text
    assert "tiny works" in script(call, "import tiny").text


@needs("bwrap", "npm")
def test_npm_installs_through_a_cache_of_its_own(project, call, private_home):
    project["package.json"] = "{}"
    project["tiny/package.json"] = json.dumps({"name": "tiny", "version": "1.0.0"})
    answer = call("command", "run", command="npm install --offline --no-audit --install-links ./tiny")
    assert answer.data["exitCode"] == 0 and "package-lock.json (new)" in answer.text, answer.text
    assert "node_modules/tiny/package.json" in project and not (private_home / ".npm").exists()
    assert list(private_home.glob("agentic/cache/sandbox/*/packages/npm/*"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has bubblewrap")
def test_a_sandbox_that_does_not_work_is_reported_and_require_refuses(project, call, tmp_path, monkeypatch):
    (broken := tmp_path / "bin" / "bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    assert "no user namespaces" in script(call, "open('x', 'w')").refused("UNAVAILABLE").text and "x" not in project
    answer = script(project.session(), "pass")
    assert "Not confined: bubblewrap does not work here" in answer.text and answer.data["confined"] is False
    levels = [health.findings(project.root, Settings(sandbox=mode))[1].level for mode in ("auto", "require")]
    assert levels == ["note", "problem"]


@confined
def test_doctor_names_a_working_sandbox(project):
    assert health.findings(project.root, Settings())[1][:2] == ("sandbox", "ok")


def test_doctor_warns_of_a_server_inside_the_workspace(project):
    assert "inside the workspace" in health.findings(Path(health.__file__).resolve().parent, Settings())[-1].text
    assert len(health.findings(project.root, Settings())) == 2
