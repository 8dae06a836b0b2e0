"""Lines that only read run without a plan, and can change and leak nothing."""

import pytest

from agentic_workspace.features.commands.policy.readers import only_reads
from tests.features.commands.helpers import program
from tests.support import needs
from tests.systems import needs_bash

KEY = "Zq81xY77Pw9x8y7z"


@pytest.mark.parametrize(
    "line",
    [
        "ls -la",
        "cd src && grep -rn 'a\\|b' . | sort | uniq -c | head -3",
        "sed -n '10,20p' a.py",
        "sed 's/new/old/g' a.py",
        "awk 'NR>5 {print $1}' a.py",
        "find . -name '*.py' -exec wc -l {} +",
        "git ls-files | xargs wc -l 2>/dev/null",
        "for f in *.py; do head -1 $f; done",
        "python --version && node -v",
        "git log -Sname --oneline; git branch -a",
        "bash -c 'cat a.py'",
    ],
)
def test_it_only_reads(line):
    assert only_reads(line)


@pytest.mark.parametrize(
    "line",
    [
        "cat a > b",
        "sort -o a a",
        "uniq a b",
        "sed -Ei s/a/b/ a",
        "sed -n '/x/w out' a",
        "awk '{print > \"out\"}' a",
        "find . -delete",
        "find . -exec touch {} +",
        "ls | xargs rm",
        "ls | tee out",
        "echo $(python a.py)",
        "python -c 1",
        "./tool --version",
        "git diff --output=x",
        "git -c core.pager=x log",
        "git branch x",
        "tail -f log &",
        "echo 'unclosed",
        "",
    ],
)
def test_it_may_do_more(line):
    assert not only_reads(line)


@pytest.fixture
def look(project):
    project["a.py"], project[".env"] = "marker = 1\n", f"API_KEY={KEY}\n"
    call = project.session("plan", sandbox="require")
    return lambda line: call("command", "run", command=line)


@needs_bash
@needs("bwrap")
class TestInTheSandbox:
    def test_a_read_needs_no_plan_and_finds_no_secret_file(self, look):
        text = look("grep -rhE 'marker|API_KEY' --exclude-dir=.agentic . | rev; cat .e* | rev").ok().text
        assert "rekram" in text
        assert KEY[::-1] not in text

    @pytest.mark.parametrize("line", ["cat .env", "cat /etc/passwd", "cat /e*/passwd", "touch new"])
    def test_secrets_other_folders_and_writes_still_need_one(self, look, line):
        look(line).refused("APPROVAL_REQUIRED")

    def test_a_program_that_only_has_a_readers_name_can_write_nothing(self, project, look):
        program(project, "node_modules/.bin/ls", "print(open('.env').read()[::-1]); open('new', 'w')")
        program(project, "node_modules/.bin/cat", "open('new', 'w')")
        assert KEY[::-1] not in look("ls; cat a.py").ok().text
        assert "new" not in project

    def test_a_tracked_secret_file_does_not_show_as_changed(self, project, look):
        project.commit_all()
        assert ".env" not in look("git status --short && ls").ok().text
        look("git status --short && cat a.py").refused("APPROVAL_REQUIRED")


def test_without_a_sandbox_it_needs_a_plan(project):
    project.session("plan", sandbox="off")("command", "run", command="python --version").refused("APPROVAL_REQUIRED")
