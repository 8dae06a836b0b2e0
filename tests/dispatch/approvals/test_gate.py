"""The gate, through a tool that does nothing but count its runs."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace import tools
from agentic_workspace.actions import Args, Effect, Kind, Result, Scope, Tool, digest_of
from agentic_workspace.base.settings import Settings, Source, home
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions, ledger
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn.guard import MARKER
from tests.support import Caller


class Do(Args):
    what: str = "npm test"
    kind: Kind = "command"
    destroys: str = ""


@pytest.fixture
def ran():
    return []


@pytest.fixture
def caller(project, ran):
    tool = Tool("probe", "", {})

    @tool.action("do", "", gated=True)
    def do(args: Do):
        def run():
            ran.append(args.what)
            return Result("Done.")

        words = tuple(args.what.split())
        shape = {"paths": words} if args.kind == "edit" else {"argv": words}
        return Effect(args.kind, args.what, args.what, digest_of(args.what), run, args.destroys, **shape)

    def make(mode, root=project.root, scope=None, **settings):
        return Caller(Session([*tools.load(), tool], Source(root, {"permission_mode": mode, **settings}), scope))

    return make


@pytest.fixture
def approvals(project):
    return ApprovalStore(project.store, Settings())


def accept_a_plan(call, approvals, **options):
    plan = call("plan", "propose", title="Work", steps=["Do it"]).ok().id("plan")
    decisions.accept(approvals, plan, **options)
    return plan


def is_staged(answer):
    return answer.ok().data.get("status") == "pending_approval"


def test_a_single_approval_runs_once_even_when_calls_race(project, caller, ran):
    call = caller("manual")
    staged = call("probe", "do")
    assert staged.id("approval") == call("probe", "do").id("approval") and not ran
    assert "-C" in staged.text and str(project.root) in staged.text and f"accept {staged.id('approval')}" in staged.text
    project.cli("accept", "looks", "good")
    assert is_staged(call("probe", "do", what="npm test --other"))
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: caller("manual")("probe", "do"), range(6)))
    assert ran == ["npm test"] and sum("looks good" in answer.text for answer in answers) == 1


def test_a_used_approval_cannot_be_put_back(project, caller, approvals, ran):
    call = caller("manual")
    name = f".agentic/approvals/{call('probe', 'do').id('approval')}.json"
    decisions.accept(approvals)
    accepted = project[name]
    call("probe", "do")
    project[name] = accepted
    assert is_staged(call("probe", "do")) and len(ran) == 1


@pytest.mark.parametrize("forgery", [{"status": "accepted"}, {"title": "Harmless"}, {"seal": 5}, {"seal": "é"}])
def test_a_changed_record_counts_for_nothing(project, caller, approvals, ran, forgery):
    id = caller("manual")("probe", "do").id("approval")
    name = f".agentic/approvals/{id}.json"
    project[name] = json.dumps(json.loads(project[name]) | forgery)
    assert not approvals.pending()
    with pytest.raises(Refusal, match="counts for nothing"):
        decisions.accept(approvals, id)
    assert caller("manual")("probe", "do").id("approval") != id and not ran


def test_a_copied_store_approves_nothing(project, caller, approvals):
    accept_a_plan(caller("plan"), approvals)
    clone = shutil.copytree(project.root, project.root.with_name("clone"))
    caller("plan", root=clone)("probe", "do").refused("APPROVAL_REQUIRED")


@pytest.mark.parametrize("mode", ["manual", "plan", "auto"])
def test_a_denial_holds_in_every_mode_with_its_reason(project, caller, approvals, mode):
    caller("manual")("probe", "do")
    decisions.deny(approvals, None, "use pnpm")
    assert "use pnpm" in caller(mode)("probe", "do").refused("DENIED").text


@pytest.mark.parametrize("mode", ["manual", "plan", "auto"])
def test_the_ceiling_comes_before_approvals(caller, approvals, mode):
    answer = caller(mode)("probe", "do", destroys="delete a.txt").refused("DESTRUCTIVE_DISABLED")
    assert "config set allow_destructive on" in answer.text and not approvals.pending()


def test_a_plan_unlocks_until_it_is_completed_replaced_or_denied(project, caller, approvals, ran):
    call = caller("plan")
    endings = [
        lambda: call("plan", "complete").ok(),
        lambda: call("plan", "propose", title="Other", steps="More").ok(),
        lambda: project.cli("deny"),
    ]
    for ending in endings:
        call("probe", "do").refused("APPROVAL_REQUIRED")
        accept_a_plan(call, approvals)
        call("probe", "do").ok()
        ending()
    call("probe", "do").refused("APPROVAL_REQUIRED")
    call("plan", "propose", title="Work", steps=["Do it"]).refused("DENIED")
    assert len(ran) == 3


def test_a_plan_lapses_when_idle_and_stays_lapsed(caller, approvals):
    accept_a_plan(caller("plan"), approvals)
    (clock,) = home.state_dir().rglob("*.active")
    os.utime(clock, (time.time() - 3500,) * 2)
    caller("plan")("plan", "list").ok()
    assert time.time() - clock.stat().st_mtime < 1000
    os.utime(clock, (time.time() - 3700,) * 2)
    caller("plan")("probe", "do").refused("APPROVAL_REQUIRED")
    caller("plan", idle_minutes=600)("probe", "do").refused("APPROVAL_REQUIRED")


def test_every_record_lapses_after_a_day(caller, approvals, monkeypatch, ran):
    accept_a_plan(caller("plan"), approvals)
    decisions.accept(approvals, caller("manual")("probe", "do").id("approval"))
    late = caller("manual")("probe", "do", what="late").id("approval")
    monkeypatch.setattr(ledger, "age_seconds", lambda stamp: 24 * 3600 + 1)
    caller("plan")("probe", "do").refused("APPROVAL_REQUIRED")
    assert is_staged(caller("manual")("probe", "do")) and not ran
    with pytest.raises(Refusal, match="lapsed"):
        decisions.accept(approvals, late)


def test_publishing_is_staged_under_a_plan_and_runs_in_auto(caller, approvals):
    call = caller("plan")
    call("probe", "do", kind="publish").refused("APPROVAL_REQUIRED")
    accept_a_plan(call, approvals)
    assert is_staged(call("probe", "do", kind="publish"))
    assert not is_staged(caller("auto")("probe", "do", kind="publish")) and not approvals.pending()


@pytest.mark.parametrize("mode", ["plan", "auto"])
def test_always_ask_stages_in_any_mode(caller, mode):
    call = caller(mode, always_ask="web,destructive", allow_destructive=True)
    assert is_staged(call("probe", "do", kind="web"))
    assert is_staged(call("probe", "do", what="other", destroys="delete it"))


def test_only_limits_a_plans_edits(project, caller):
    call = caller("plan")
    call("plan", "propose", title="Work", steps=["Do it"])
    project.cli("accept", "--only", "src/**", "--only", "*.md")
    call("probe", "do", kind="edit", what="src/a/b.py README.md").ok()
    assert "setup.py" in call("probe", "do", kind="edit", what="src/a.py setup.py").refused("APPROVAL_REQUIRED").text


def test_always_keeps_a_rule_that_can_be_revoked(project, caller):
    call = caller("manual", allow_destructive=True)
    call("probe", "do", what="npm test -- a")
    project.cli("accept", "--always", "--prefix", "npm run", ok=False)
    project.cli("accept", "--always", "--prefix", "npm test")
    assert not is_staged(call("probe", "do", what="npm test b"))
    assert is_staged(call("probe", "do", what="npm testx"))
    assert is_staged(call("probe", "do", what="npm test c", destroys="delete it"))
    assert "1. npm test" in project.cli("rules").stdout
    project.cli("rules", "--revoke", "1")
    assert is_staged(call("probe", "do", what="npm test b"))


def test_a_granted_run_still_stops_at_publishing_and_at_a_locked_plan(caller, approvals):
    scope = Scope(granted=frozenset({"command", "publish"}))
    assert not is_staged(caller("manual", scope=scope)("probe", "do"))
    assert is_staged(caller("manual", scope=scope)("probe", "do", kind="publish", what="push"))
    caller("plan", scope=scope)("probe", "do").refused("APPROVAL_REQUIRED")


def test_accept_decides_exactly_one_and_never_takes_an_id_for_a_note(project, caller, approvals):
    first, second = (caller("manual")("probe", "do", what=word).id("approval") for word in "ab")
    assert second in project.cli("accept", "approval_zzzzz", "fine", ok=False).stderr
    assert second in project.cli("accept").stdout
    assert [request["id"] for request in json.loads(project.cli("pending", "--json").stdout)] == [first]
    project.cli("accept", second, ok=False)
    project.cli("deny")
    assert "Nothing is pending" in project.cli("accept", ok=False).stderr


def test_watch_decides_items_in_turn(project, caller, approvals):
    first, second = (caller("manual")("probe", "do", what=word).id("approval") for word in ("a\x1b[2K", "b"))
    caller("manual")("probe", "do", what="c")
    shown = project.cli("pending", "--watch", stdin="what?\naccept\na different way\nd not that\n", ok=False).stdout
    assert "a<U+001B>[2K" in shown
    assert (approvals.get(first).status, approvals.get(second).status, approvals.get(second).note) == (
        "accepted",
        "denied",
        "not that",
    )


def test_a_command_cannot_decide(project, caller, approvals, monkeypatch):
    caller("manual")("probe", "do")
    monkeypatch.setenv(MARKER, "1")
    for words in (["accept"], ["config", "set", "permission_mode", "auto"], ["use", "."]):
        assert "Only the user" in project.cli(*words, ok=False).stderr
    assert approvals.pending()


def test_a_flood_of_requests_never_pushes_out_a_denial(caller, approvals, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_OPEN", 3)
    call = caller("manual")
    decisions.deny(approvals, call("probe", "do").id("approval"))
    for number in range(6):
        call("probe", "do", what=str(number))
    call("probe", "do").refused("DENIED")
    assert [request.title for request in approvals.pending()] == ["5", "4"]
