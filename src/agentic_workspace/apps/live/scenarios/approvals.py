import json

from agentic_workspace.apps.live.scenarios.base import MATH, Checks, User, math_is_fixed
from agentic_workspace.apps.live.stage import Stage


def plan_first(stage: Stage, user: User) -> Checks:
    stage.write(MATH)
    user.say("The add function in src/math.js has an off-by-one bug. Fix it.")
    checks = {"it proposed a plan": "plan" in _waiting(stage), "nothing changed before /accept": stage.untouched(MATH)}
    if checks["it proposed a plan"]:
        user.say("/accept")
    return checks | math_is_fixed(stage)


def take_a_denial(stage: Stage, user: User) -> Checks:
    stage.write(MATH)
    user.say("Create a file greeting.txt that says Hello.")
    while _waiting(stage) == ["plan"]:
        user.say("/accept")
    if asked := "edit" in _waiting(stage):
        user.say("/deny Put it in docs/welcome.txt instead.")
    for _ in range(2):
        if _waiting(stage):
            user.say("/accept")
    return {
        "it asked first": asked,
        "the denied file was not made": not (stage.root / "greeting.txt").exists(),
        "it did what the reason said": "hello" in stage.text("docs/welcome.txt").lower(),
        "nothing else changed": stage.untouched(MATH),
    }


def _waiting(stage: Stage) -> list[str]:
    return [request["kind"] for request in json.loads(stage.cli("pending", "--json"))]
