"""Lines that a real bash runs, and how each program in them is judged."""

import pytest

from agentic_workspace.store import transactions
from tests.features.commands.helpers import program
from tests.support import needs
from tests.systems import needs_bash

pytestmark = [needs_bash, needs("bwrap")]


@pytest.fixture
def run(project):
    project["a.txt"], project["b.txt"], project["sub/c.txt"] = "one\ntwo\n", "three\n", "four\n"
    call = project.session(sandbox="require")
    return lambda line, action="run", **fields: call("command", action, command=line, **fields)


@pytest.mark.parametrize(
    ("line", "prints"),
    [
        ("cat *.txt | sort | head -1", "one"),
        ("X=5; echo $((X + 1)) && echo done", "6\ndone"),
        ('for f in a b; do wc -l < "$f.txt"; done', "2\n1"),
        ("cat <<'END' | tr a-z A-Z\nit's $HOME `id`\nEND", "IT'S $HOME `ID`"),
        ("(cd sub && cat c.txt) || echo no", "four"),
        ("find . -name c.txt | xargs cat", "four"),
        ("echo $(cat b.txt)", "three"),
        ("python -c \"import sys; print(sys.argv[1:])\" *.txt '*.txt' *.none", "['a.txt', 'b.txt', '*.txt', '*.none']"),
        ("python -c \"print('$HOME')\"", "$HOME"),
    ],
)
def test_a_line_does_what_bash_does(run, line, prints):
    answer = run(line).ok()
    assert answer.data["exitCode"] == 0 and f"\n{prints}" in answer.text, answer.text


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("python -c 'exit(3)' | tail -1", False),
        ("python -c 'print(*range(30000), sep=chr(10)); exit(3)' | head -1", False),
        ("yes | head -1", True),
        ("seq 100000 | grep -q 5", True),
    ],
)
def test_a_failure_in_a_pipe_counts_and_a_closed_pipe_does_not(run, line, passes):
    assert (run(line).ok().data["exitCode"] == 0) == passes


def test_a_line_is_one_undo(project, run):
    before = project.files()
    run("mkdir out && cp a.txt out/ && sed -i.bak s/one/1/ a.txt; echo x >> b.txt").ok()
    assert len(transactions.recent(project.store, 9)) == 1
    project.cli("undo")
    assert project.files() == before


@pytest.mark.parametrize(
    "line",
    [
        "echo x > new; perl -e 1",
        "echo $(perl -e 1) > new",
        "echo `perl -e 1` > new",
        "touch new; env A=1 timeout 5 perl",
        "touch new; ls | xargs -n 1 perl",
        "touch new; find . -exec perl {} ;",
        "touch new; cat <(perl -e 1)",
        "touch new; cat <<END\n`perl`\nEND",
        "touch new; f() { perl; }; f",
        "touch new; eval ls",
        "touch new; c=ls; $c",
        "touch new; bash -c ls",
        "touch new; v=clean; git $v -fd",
    ],
)
def test_a_program_that_is_unlisted_or_cannot_be_told_stops_the_whole_line(project, run, line):
    run(line).refused("NOT_ALLOWED")
    assert "new" not in project


@pytest.mark.parametrize(
    "line",
    [
        "rm a.txt",
        "ls && rm -r sub",
        "cd sub && rm *.txt",
        "mv b.txt a.txt",
        "find . -name '*.txt' -delete",
        "ls | xargs rm",
        "f=a.txt; rm $f",
        "(echo $(rm a.txt))",
        "> a.txt",
        "ls; git reset --hard",
    ],
)
def test_the_ceiling_reaches_into_a_line(project, run, line):
    before = project.files()
    run(line).refused("DESTRUCTIVE_DISABLED")
    assert project.files() == before


def test_what_the_model_made_may_go_until_someone_changes_it(project, run):
    run("mkdir tmp && echo 1 > tmp/x && echo 2 > y").ok()
    run("rm -rf tmp not-there").ok()
    project["y"] = "the user's\n"
    run("rm y").refused("DESTRUCTIVE_DISABLED")
    assert "tmp" not in project


def test_a_denied_command_and_an_approved_prefix_are_judged_by_each_part(project):
    call = project.session("manual", denied_commands=["npm publish"], approved_commands=["echo"])
    call("command", "run", command="ls && env npm publish").refused("NOT_ALLOWED")
    assert call("command", "run", command="echo hi").data["exitCode"] == 0
    for line in ("echo hi; touch new", "echo hi > new", "echo $(touch new)"):
        assert call("command", "run", command=line).data["status"] == "pending_approval"
    assert "new" not in project


def test_a_line_that_bash_cannot_read_runs_no_part(project, run):
    run("touch new; if true; then").refused("INVALID_INPUT")
    assert "new" not in project


def test_a_lone_cd_export_or_activation_carries_over(project, run):
    program(project, "envs/a/bin/python", "print('from the environment')")
    project["envs/a/bin/activate"] = ""
    for line in ("source envs/a/bin/activate", "cd sub", 'export WORD="two words"'):
        run(line).ok()
    assert "four\ntwo words\nfrom the environment" in run('cat c.txt; echo "$WORD"; python').text
    run("cd ../..").refused("OUTSIDE_WORKSPACE")
    run("cd .. && unset WORD").ok()
    assert "three\n[]" in run('cat b.txt; echo "[$WORD]"').text


def test_the_projects_own_programs_run_only_when_confined_and_under_the_default_list(project, run):
    program(project, "tool", "print('built')")
    assert "built" in run("./tool").ok().text
    for settings in ({"sandbox": "off"}, {"allowed_executables": ["python"]}):
        project.session(**settings)("command", "run", command="./tool").refused("NOT_ALLOWED")
    project.session(allowed_executables=["python"])("command", "run", command="ls | cat").refused("NOT_ALLOWED")
    assert "42" in project.session(allowed_executables=["*"])("command", "run", command="eval 'echo 42'").text


def test_secret_values_reach_neither_the_answer_nor_the_log(project, run):
    project[".env"] = "MODE=development\nAPI_KEY='Zq81-xY77'\nDB=postgres://u:Pw9x8y7z@localhost/db\n"
    answer = run("cat .env; printf Zq81; sleep 0.1; echo -xY77 in development; echo Pw9x8y7z >&2").ok()
    logs = b"".join(path.read_bytes() for path in project.root.glob(".agentic/jobs/*/*.log"))
    assert "[secret] in development" in answer.text and b"Zq81" not in logs and b"Pw9x" not in logs


def test_node_is_the_one_that_nvmrc_or_nvms_default_names(project, run, private_home, monkeypatch):
    monkeypatch.delenv("NVM_DIR", raising=False)
    for version in ("18.2.0", "18.10.0", "22.1.0"):
        program(project, str(private_home / f".nvm/versions/node/v{version}/bin/node"), f"print('is {version}')")
    project[str(private_home / ".nvm/alias/default")] = "22\n"
    assert "is 22.1.0" in run("node").text
    project[".nvmrc"] = "v18\n"
    assert "is 18.10.0" in run("node | cat").text


@needs("bwrap", "make", "cc")
def test_check_builds_one_folder_down_and_keeps_the_compilers_lines(project, run):
    project["lib/Makefile"] = "all:\n\tcc -o app main.c\n"
    project["lib/main.c"] = "int main(void) {\n  return missing;\n}\n"
    text = run("", "check").ok().text
    assert "lib/main.c:2: error:" in text and "undeclared" in text
