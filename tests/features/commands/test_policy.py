import shlex

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import hazards, rules
from tests.support import needs

pytestmark = needs("git")


def judge(project, command, **settings):
    return rules.judge(shlex.split(command), project.root, project.root, Settings(**settings))


@pytest.mark.parametrize("rule", hazards.RULES, ids=lambda rule: rule.matches[0])
def test_each_rule_fits_its_examples(project, rule):
    examples = [*rule.matches, *rule.spares]
    assert [each for each in examples if any(map(rule.fits, judge(project, each).meanings))] == list(rule.matches)


@needs("npx")
def test_the_ceiling_sees_through_the_repositorys_aliases(project, call):
    project["a.txt"] = "one\n"
    project.commit_all()
    project["a.txt"] = "two\n"
    for alias, meaning in {"nuke": "r --hard", "r": "reset", "wipe": "!f() { git checkout .; }; f"}.items():
        project.git("config", f"alias.{alias}", meaning)
    for command in ("git nuke", "git r --hard", "git wipe", "git -C . NUKE", "npx git nuke"):
        call("command", "run", command=command).refused("DESTRUCTIVE_DISABLED")
    call("command", "start", command="git nuke").refused("DESTRUCTIVE_DISABLED")
    call("command", "check", command="git nuke").refused("DESTRUCTIVE_DISABLED")
    call("command", "run", command="git -c help.autocorrect=immediate rest --hard").refused("NOT_ALLOWED")
    assert project["a.txt"] == b"two\n"
    project.session(allow_destructive=True, sandbox="off")("command", "run", command="git nuke").ok()
    assert project["a.txt"] == b"one\n"


def test_an_approval_does_not_follow_a_changed_alias(project):
    project.git("init", "-q")
    project.git("config", "alias.x", "status")
    call = project.session("manual")
    first = call("command", "run", command="git x").id("approval")
    project.git("config", "alias.x", "log")
    assert call("command", "run", command="git x").id("approval") != first


def test_publishing_is_staged_singly_under_an_accepted_plan(project):
    call = project.session("plan")
    call("plan", "propose", title="Ship", steps=["push"]).ok()
    project.cli("accept")
    assert call("command", "run", command="git --version").data["exitCode"] == 0
    assert call("command", "run", command="git -C . push").data["approval"]["kind"] == "publish"
    call("command", "run", command="git push --force").refused("DESTRUCTIVE_DISABLED")


@pytest.mark.parametrize(
    ("rule", "command", "denied"),
    [
        ("npm publish", "npm publish --tag x", True),
        ("npm publish", "npm --registry http://x pub", True),
        ("npm publish", "npx -c 'npm publish'", True),
        ("npm publish", "npm run publish", False),
        ("npm i", "npm i left-pad", True),
        ("npm run-script deploy", "npm run deploy", True),
        ("pip install", "python3 -Im pip -q install x", True),
        ("python3 deploy.py", "python -u deploy.py", True),
        ("git push --force", "git -C x push origin --forc", True),
        ("git push --force", "git push", False),
        ("git clean -fd", "git clean -d -f", True),
        ("gh", "gh pr list", True),
    ],
)
def test_denied_commands(project, rule, command, denied):
    if denied:
        with pytest.raises(Refusal, match="denied_commands"):
            judge(project, command, denied_commands=(rule,))
    else:
        assert judge(project, command, denied_commands=(rule,)).meanings


def test_a_refusal_says_how_to_allow_the_program_or_what_to_call(project):
    call = project.session(shell=False)
    assert "config set allowed_executables make --add" in call("command", "run", command="make").text
    for command, instead in {
        "bash -c 'npm test'": ("command", {"action": "run", "command": "npm test"}),
        ".venv/bin/pytest -q": ("command", {"action": "run", "command": "pytest -q"}),
        "./tool.py": ("command", {"action": "run", "command": "python ./tool.py"}),
        "ls -la": ("inspect", {"action": "list"}),
    }.items():
        assert call("command", "run", command=command).refused("NOT_ALLOWED").calls == [instead]


def test_a_launcher_with_many_arguments_is_judged(project):
    assert not judge(project, "uv run pytest " + " ".join(f"tests/test_{n}.py" for n in range(2000))).destroys
