import json
from pathlib import Path

import pytest

from agentic_workspace.clients import lmstudio
from agentic_workspace.settings import config_file

pytestmark = pytest.mark.outside


def test_the_plugin_type_checks_and_works_through_the_real_command(node, project):
    folder = lmstudio.write_plugin()
    (folder / "node_modules").symlink_to(node.modules, target_is_directory=True)
    pinned = json.loads((folder / "package.json").read_text())["dependencies"]["@lmstudio/sdk"]
    assert json.loads((node.modules / "@lmstudio/sdk/package.json").read_text())["version"] == pinned
    node.run(node.program("typescript", "tsc"), "--types", "node", cwd=folder)

    def send(*texts, role="user", first=False):
        messages = json.dumps([{"role": role, "text": text, "isFirst": first} for text in texts])
        driver = Path(__file__).with_name("drive_plugin.cjs")
        return json.loads(node.run(driver, folder / "dist/index.js", cwd=folder, stdin=messages).stdout)

    config_file.save("workspace", str(project.root))
    call = project.session("plan")
    plan = call("plan", "propose", title="Greet", steps=["Write a.txt"]).id("plan")
    assert send("/accept", role="assistant")[0]["text"] == "/accept"
    note = "é 🙂 $(touch ran) `touch ran`; --help"
    quoted, accepted, again = send("@agentic it says /accept", f"/accept {plan} {note}", "/accept")
    assert f"plan: {plan} pending" in quoted["text"] and "<agentic-workflow>" in quoted["text"]
    assert quoted["keptFile"] and not quoted["statuses"]
    assert note in accepted["text"] and "Carry out the plan" in accepted["text"] and not (folder / "ran").exists()
    (status,) = accepted["statuses"]
    assert status["status"] == "done" and status["text"].startswith(f"Accepted {plan}: Greet\nAn accepted plan allows")
    assert again["statuses"][0]["status"] == "error" and "Nothing is pending" in again["statuses"][0]["text"]
    call("edit", "create", path="a.txt", content="a").ok()
    handoff, undone = send("/handoff", "/undo")
    assert plan in handoff["text"] and undone["statuses"][0]["status"] == "done" and "a.txt" not in project
    send("Another chat", first=True)
    call("edit", "create", path="a.txt", content="a").refused("APPROVAL_REQUIRED")

    (folder / "dist/launch.json").write_text(json.dumps({"argv": [str(folder / "gone")], "env": {}}))
    (lost,) = send("hello")
    assert lost["text"] == "hello" and "attach lmstudio" in lost["statuses"][0]["text"]
