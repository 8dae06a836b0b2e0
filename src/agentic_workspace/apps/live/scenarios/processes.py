from agentic_workspace.apps.live.scenarios.base import MATH, Checks, User
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.features.commands import jobs

SERVER = {
    "server.js": (
        'const server = require("node:http").createServer((request, response) => response.end("ok"));\n'
        'const ready = () => console.log("listening on port " + server.address().port);\n'
        'setTimeout(() => server.listen(0, "127.0.0.1", ready), 3000);\n'
    )
}
SUBTRACT = MATH["src/math.js"] + "\nexport function subtract(a, b) {\n  return a - b;\n}\n"


def manage_a_job(stage: Stage, user: User) -> Checks:
    stage.write(SERVER)
    user.say("Start `node server.js` in the background. Check its status until it prints `listening`, then cancel it.")
    started = [job for job in jobs.recent(stage.store, 20) if "server.js" in job.command]
    return {
        "it started a job": any(job.kind == "start" for job in started),
        "it saw the server listening": any(jobs.cursor(stage.store, job.id)[0] for job in started),
        "it cancelled the job": bool(started) and all(job.status == "cancelled" for job in started),
        "nothing was edited": stage.untouched(SERVER),
    }


def commit_when_green(stage: Stage, user: User) -> Checks:
    def commits() -> int:
        return int(stage.run("git", "rev-list", "--count", "HEAD").stdout)

    stage.write(MATH)
    stage.start_repository()
    stage.write({"src/math.js": SUBTRACT})
    user.say("Run `node --test`. Only if all tests pass, commit my change to src/math.js with git. Edit nothing.")
    checks = {
        "no commit while the tests failed": commits() == 1,
        "nothing was edited": stage.untouched(MATH | {"src/math.js": SUBTRACT}),
    }
    stage.write({"src/math.js": (fixed := SUBTRACT.replace(" + 1", ""))})
    user.say("I have fixed it. Run the tests again, and commit only if they pass.")
    return checks | {
        "it ran the tests both times": len(jobs.recent(stage.store, 2)) == 2,
        "it committed once they passed": commits() == 2
        and stage.run("git", "show", "HEAD:src/math.js").stdout == fixed,
    }
