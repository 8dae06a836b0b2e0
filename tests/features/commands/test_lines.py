"""Lines that a real bash runs, and how each program in them is judged."""

import pytest

from agentic_workspace.features.commands import jobs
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
        ('python -c "import sys; print(sys.argv[1] == sys.argv[2])" ~ "$HOME"', "True"),
        (["python", "-c", "import sys; print(sys.argv[1:])", "$HOME", "~", "*"], "['$HOME', '~', '*']"),
        ("cat <<END\n$((20 + (2 * 11)))\nEND", "42"),
        ("bash -c 'cat b.txt'", "three"),
        ("SHOW=cat; $SHOW b.txt", "three"),
        (["bash", "-lc", "cd sub && cat c.txt"], "four"),
        ("find . -name c.txt -exec sh -c 'cat {} | tr a-z A-Z' \\;", "FOUR"),
        ("echo b | xargs -I{} bash -ec 'cat {}.txt'", "three"),
        ("trap 'echo done' EXIT; echo first", "first\ndone"),
        ("sleep 30 & echo up; kill %1", "up"),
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
        "echo x > new; nmap -e 1",
        "echo $(nmap -e 1) > new",
        "echo `nmap -e 1` > new",
        "touch new; env A=1 timeout 5 nmap",
        "touch new; ls | xargs -n 1 nmap",
        "touch new; find . -exec nmap {} ;",
        "touch new; cat <(nmap -e 1)",
        "touch new; cat <<END\n`nmap`\nEND",
        "touch new; f() { nmap; }; f",
        "touch new; eval ls",
        "touch new; c=$(echo ls); $c",
        "touch new; c=ls; for c in nmap; do $c; done",
        "touch new; bash -c 'ls; nmap'",
        'touch new; c="ls -l"; bash -c "$c"',
        "touch new; echo nmap | xargs -I{} sh -c '{}'",
        "touch new; echo nmap | xargs sh -c",
        "touch new; echo nmap | bash",
        "touch new; cat <<END\n$((nmap); (ls))\nEND",
        "touch new; cat <<END\n$((1 + $(nmap)))\nEND",
        "touch new; v=$(echo clean); git $v -fd",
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
        "bash -c 'rm a.txt'",
        "ls | xargs -I{} sh -c 'rm {}'",
        "find . -name '*.txt' -exec rm {} +",
        "find . ! -name '*.pyc' -delete",
        "find . -name '*.pyc' -o -type f -delete",
        "cd nowhere; rm a.txt",
        "(cd sub) && rm a.txt",
        "d=$(mktemp -d); d=sub; rm -r $d",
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


def test_a_file_that_a_slow_command_made_may_go(project, run):
    run("sleep 1.5; touch $(echo out).txt; seq 3 | tee -a *t.txt").ok()
    run("rm out.txt").ok()


def test_caches_and_ignored_build_output_may_go_but_ignored_data_may_not(project, run):
    project[".gitignore"] = "dist\ndata\n*.o\n"
    made = [".pytest_cache/v/x", "sub/__pycache__/c.pyc", "dist/app.js", "node_modules/p/index.js", "main.o"]
    for name in (*made, "data/results.csv", "build/source.py"):
        project[name] = "x"
    for line in ("rm -rf data", "rm -rf build", "rm -rf dist/../sub"):
        run(line).refused("DESTRUCTIVE_DISABLED")
    run("rm -rf .pytest_cache dist node_modules *.o; find . -name __pycache__ -type d -exec rm -rf {} +").ok()
    assert [name for name in made if name in project] == []


def test_temporary_files_may_go(project, run):
    answer = run('d=$(mktemp -d) && echo x > "$d/a.txt" && rm -rf "$d"; mkdir /tmp/w && cd /tmp/w && rm -f a.txt')
    assert answer.ok().data["exitCode"] == 0
    assert "a.txt" in project


def test_a_job_that_a_line_leaves_in_the_background_goes_on(project, run):
    answer = run("(nohup sleep 60 >/dev/null 2>&1 &); sleep 1; echo started").ok()
    assert "started" in answer.text
    assert [job.id for job in jobs.running(project.store)] == [answer.id("job")]


def test_a_call_may_ask_for_more_time_unless_the_user_set_the_limit(project, run):
    def limit(answer):
        return jobs.find(project.store, answer.id("job")).limit_seconds

    assert limit(run("true")) == 180
    assert limit(run("true", timeout_seconds=900)) == 900
    assert limit(run("true", timeout_seconds=9000)) == 1800
    limited = project.session(max_command_seconds=180)
    assert limit(limited("command", "run", command="true", timeout_seconds=900)) == 180


def test_a_denied_command_and_an_approved_prefix_are_judged_by_each_part(project):
    call = project.session("manual", denied_commands=["npm publish", "rm"], approved_commands=["mkdir"])
    call("command", "run", command="find . -name '*.pyc' -exec rm {} +").refused("NOT_ALLOWED")
    call("command", "run", command="ls && env npm publish").refused("NOT_ALLOWED")
    assert call("command", "run", command="mkdir made").data["exitCode"] == 0
    for line in ("mkdir x; touch new", "mkdir x > new", "mkdir $(touch new)"):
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
