"""The plugin for chats that use the MCP server, on the real SDK."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from agentic_workspace.apps.setup import lmstudio
from agentic_workspace.base.settings import config_file
from scripts import hub
from tests.outside.studio import MODULES, SDKS, Studio, build, text_message

pytestmark = pytest.mark.outside
EARLIER = [text_message("user", "Earlier"), text_message("assistant", "Yes.")]
FILE = {"type": "file", "name": "a.png", "identifier": "a", "sizeBytes": 1, "fileType": "image"}


def send(studio, text, history=EARLIER, role="user"):
    message = text_message(role, text)
    message["content"].append(FILE)
    turn = studio.preprocess(message, history)
    parts = turn.outcome["processed"]["content"]
    assert FILE in parts
    return "".join(part.get("text", "") for part in parts), turn.statuses()


@pytest.mark.parametrize("sdk", SDKS)
def test_both_plugins_type_check(node, sdk, tmp_path):
    for folder in hub.write(tmp_path, "someone", "git+URL"):
        build(folder, sdk)
        types = ["--types", "node", "--typeRoots", MODULES / "@types"]
        node.run(node.program("typescript", "tsc"), "--noEmit", *types, cwd=folder)
        manifest, package = (json.loads((folder / name).read_text()) for name in ("manifest.json", "package.json"))
        assert (manifest["owner"], manifest["name"]) == ("someone", folder.name)
        assert package["dependencies"] == {"@lmstudio/sdk": "1.5.0"}


@pytest.mark.parametrize("sdk", SDKS)
def test_commands_work_through_the_real_program(node, project, model, sdk):
    build(folder := lmstudio.write_plugin(), sdk)
    config_file.save("workspace", str(project.root))
    call = project.session("plan")
    plan = call("plan", "propose", title="Greet", steps=["Write a.txt"]).id("plan")
    with Studio(folder, model.url) as studio:
        assert send(studio, "/accept", role="assistant")[0] == "/accept"
        text, statuses = send(studio, "@agentic it says /accept")
        assert f"plan: {plan} pending" in text and "<agentic-workflow>" in text and not statuses
        note = "é 🙂 $(touch ran) `touch ran`; --help"
        text, (status,) = send(studio, f"/accept {plan} {note}")
        assert note in text and "Carry out the plan" in text and not (folder / "ran").exists()
        assert status["status"] == "done" and status["text"].startswith(f"Accepted {plan}: Greet\nAn accepted plan")
        (status,) = send(studio, "/accept")[1]
        assert status["status"] == "error" and "Nothing is pending" in status["text"]
        call("edit", "create", path="a.txt", content="a").ok()
        assert plan in send(studio, "/handoff")[0]
        assert send(studio, "/undo")[1][0]["status"] == "done" and "a.txt" not in project
        send(studio, "Another chat", history=[])
        call("edit", "create", path="a.txt", content="a").refused("APPROVAL_REQUIRED")


@pytest.mark.parametrize("sdk", SDKS)
def test_a_chat_opens_with_a_briefing_and_is_warned_before_it_is_cut(node, project, model, sdk):
    build(folder := lmstudio.write_plugin(), sdk)
    project["shop.py"] = "x = 1\n"
    config_file.save("workspace", str(project.root))
    with Studio(folder, model.url, context=8192) as studio:
        text, statuses = send(studio, "Hello", history=[])
        assert text.startswith("Hello") and "shop.py" in text and "you cannot approve" in text and not statuses
        text, statuses = send(studio, "More")
        assert "shop.py" not in text and not statuses
        (status,) = send(studio, "More", history=[text_message("user", "word " * 4000)])[1]
        assert "of the model's 8,192 tokens" in status["text"] and "/handoff" in status["text"]
        studio.info["contextLength"] = 4096
        assert "only 4,096 tokens" in send(studio, "Hello", history=[])[1][0]["text"]


def test_from_the_hub_it_finds_the_program_or_says_how_to_install_it(node, model, tmp_path, private_home):
    folder, _ = hub.write(tmp_path, "someone", "git+URL")
    build(folder, "1.5")
    with Studio(folder, model.url, env={"PATH": str(tmp_path)}) as studio:
        text, (status,) = send(studio, "hello")
        assert text == "hello" and "uv tool install git+URL" in status["text"]
        (private_home / ".local/bin").mkdir(parents=True)
        shutil.copy(shutil.which("agentic-workspace", path=Path(sys.executable).parent), private_home / ".local/bin")
        assert "attach lmstudio FOLDER" in send(studio, "hello", history=[])[1][0]["text"]
        assert "The mode is plan" in send(studio, "/mode")[1][0]["text"]
