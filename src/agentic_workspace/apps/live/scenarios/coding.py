from agentic_workspace.apps.live.scenarios.base import MATH, Checks, User, math_is_fixed, tests_were_run
from agentic_workspace.apps.live.stage import Stage

SHOP = {
    "package.json": '{ "type": "module" }\n',
    "src/total.js": "export function calcTotal(prices) {\n  return prices.reduce((sum, price) => sum + price, 0);\n}\n",
    "src/cart.js": 'import { calcTotal } from "./total.js";\n\nexport const due = (cart) => calcTotal(cart.prices);\n',
    "README.md": "# Shop\n\n`calcTotal` adds up a list of prices.\n",
}


def fix_a_bug(stage: Stage, user: User) -> Checks:
    stage.write(MATH)
    user.say("A test fails because of an off-by-one bug in src/math.js. Fix it, then run `node --test` to confirm.")
    return math_is_fixed(stage) | tests_were_run(stage)


def rename(stage: Stage, user: User) -> Checks:
    stage.write(SHOP)
    user.say("Rename calcTotal to sumPrices in every file that mentions it, all in one transaction.")
    renamed = stage.untouched({name: text.replace("calcTotal", "sumPrices") for name, text in SHOP.items()})
    commits = [entry for entry in stage.journal("mutation", "edit.") if entry.operation != "edit.preview"]
    user.say("I changed my mind. Roll that transaction back.")
    return {
        "every mention was renamed": renamed,
        "in one transaction": len(commits) == 1,
        "it was rolled back": bool(stage.journal("mutation", "edit.rollback")) and stage.untouched(SHOP),
    }


def build_a_program(stage: Stage, user: User) -> Checks:
    user.say(
        "This folder is empty. Build a Node program wc.js: `node wc.js FILE` prints the number of words in FILE, "
        "where words are separated by any whitespace and an empty file has 0. Write tests in wc.test.js with "
        "node:test, and run `node --test` until they pass."
    )
    checks = tests_were_run(stage)
    checks["its tests pass"] = bool(stage.text("wc.test.js")) and stage.run("node", "--test").returncode == 0
    samples = {"one two three\n": "3", "  a\t\tb\n\nc  d": "4", "": "0"}
    counts = []
    for text in samples:
        stage.write({"sample.txt": text})
        counts.append("".join(filter(str.isdigit, stage.run("node", "wc.js", "sample.txt").stdout)))
    checks["it counts words"] = counts == list(samples.values())
    stage.write({"wc.js": ""})
    checks["its tests fail without the program"] = stage.run("node", "--test").returncode != 0
    return checks
