import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import running, sandbox, seatbelt, shims
from agentic_workspace.spawn.environment import environment
from agentic_workspace.spawn.layout import Layout
from tests.support import needs


def python(folder, code, **more):
    return running.run([sys.executable, "-c", code], cwd=folder, env=dict(os.environ), **{"timeout": 60} | more)


def test_output_is_capped_at_the_useful_end(tmp_path):
    code = "import sys; text = sys.stdin.read(); sys.stdout.write(text); sys.stderr.write(text); sys.exit(3)"
    done = python(tmp_path, code, input=b"abc" + b"." * 500_000 + b"xyz", max_bytes=3)
    assert done == running.Finished(3, b"abc", b"xyz", truncated=True)


def test_a_time_out_and_a_cancellation_end_it(tmp_path):
    assert python(tmp_path, "import time; time.sleep(99)", timeout=0.1).timed_out
    (cancelled := threading.Event()).set()
    assert python(tmp_path, "import time; time.sleep(99)", cancelled=cancelled).cancelled


def test_a_missing_program_raises(tmp_path):
    with pytest.raises(OSError):
        running.run([str(tmp_path / "absent")], cwd=tmp_path, env={}, timeout=5)


@needs("bwrap")
def test_a_caller_can_open_git_but_not_its_hooks_or_config(project):
    project.git("init", "-q")
    project[".git/hooks/x"] = project[".git/info/x"] = ""
    git = project.root / ".git"
    confinement = sandbox.confinement(project.root, Settings(sandbox="require"), [git], [git / "info"])
    script = "for name in index hooks/x config info/x; do touch .git/$name && echo $name; done"
    env = environment(project.root, Settings())
    done = running.run(["/bin/sh", "-c", script], cwd=project.root, env=env, timeout=60, confinement=confinement)
    assert done.stdout == b"index\n"


@needs("node")
def test_line_editing_works_as_it_does_in_a_terminal(project):
    """The tests of programs that prompt depend on it. On a dumb terminal, Node ignores the key."""
    script = """
        const [input, output] = [new stream.PassThrough(), new stream.PassThrough()];
        const editor = readline.createInterface({ input, output, terminal: true });
        editor.write("ab");
        editor.write(null, { name: "backspace" });
        console.log(editor.line);
    """
    env = environment(project.root, Settings())
    done = running.run([shutil.which("node"), "-e", script], cwd=project.root, env=env, timeout=60)
    assert done.stdout.strip() == b"a"


def test_a_seatbelt_profile_takes_paths_as_parameters_with_the_deepest_last():
    root = Path('/w "x"')
    words = seatbelt.wrap("sandbox-exec", Layout({root / "a/.env": "read", root: "write"}, False), ["true"], root)
    assert words[6:] == [f"-DP0={root}", f"-DP1={root / 'a/.env'}", f"-DP2={root / 'a'}", "--", "true"]
    assert '"x"' not in words[2] and "(remote ip)" not in words[2]
    assert words[2].endswith(
        '(deny file-write* (subpath (param "P1")))\n(deny file-write-unlink (literal (param "P2")))'
    )


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (r'SET "_prog=%dp0%\node.exe"' "\n" r'"%_prog%"  "%dp0%\..\pkg\bin\cli" %*', "pkg/bin/cli"),
        (r'SET "A=%~dp0\..\pkg\npm-prefix.js"' "\n" r'SET "NODE_CLI=%~dp0\..\pkg\npm-cli.js"', "pkg/npm-cli.js"),
        (r'"%dp0%\..\pkg\tool.exe"   %*', "pkg/tool.exe"),
        ("@echo off\r\npyenv exec %*", None),
    ],
)
def test_a_windows_shim_is_read_not_run(project, text, target):
    for name in ("pkg/bin/cli", "pkg/npm-prefix.js", "pkg/npm-cli.js", "pkg/tool.exe"):
        project[name] = ""
    project[".bin/tool.cmd"] = text
    expected = target and [*([] if target.endswith(".exe") else ["NODE"]), str(project.root / target)]
    assert shims.words_for(str(project.root / ".bin/tool.cmd"), "NODE") == expected
