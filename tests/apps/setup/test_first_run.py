import json
import subprocess
from dataclasses import replace

from agentic_workspace.apps.setup import known
from agentic_workspace.base.settings import config_file
from tests.scripted import ScriptedModel
from tests.support import PROGRAM


def doctor_in(folder):
    return subprocess.run([*PROGRAM, "doctor"], cwd=folder, capture_output=True, encoding="utf-8").stdout


def test_doctor_in_the_home_folder_checks_the_attached_one(project, private_home):
    assert "holds all your files" in doctor_in(private_home)
    project.cli("attach", "jan")
    said = doctor_in(private_home)
    assert str(project.root) in said and "holds all your files" not in said


def test_attach_says_attached_only_where_the_client_seems_installed(project):
    for _ in range(2):
        said = project.cli("attach", "jan").stdout
        project.cli("detach", "jan")  # It leaves a backup beside the file.
        assert "does not seem to be installed" in said and "Attached" not in said
    (known.named("jan").file(project.root).parent / "threads").mkdir()
    assert "Attached to Jan" in project.cli("attach", "jan").stdout


def test_status_tells_how_things_stand_with_a_model_and_without(project):
    plan = project.session("plan")("plan", "propose", title="Tidy", steps=["Tidy up"]).id("plan")
    with ScriptedModel() as model:
        config_file.save("model_url", model.url)
        facts = json.loads(project.cli("status", "--json").stdout)
    assert facts == {"folder": str(project.root), "mode": "plan", "plan": None, "pending": [plan], "model": "scripted"}
    project.cli("accept")
    said = project.cli("status").stdout
    assert f"{plan}: Tidy" in said and "Pending  nothing" in said and "No model server answers" in said


def test_attach_makes_no_folder_for_an_lm_studio_that_is_not_there(project, private_home):
    assert "lmstudio.ai" in project.cli("attach", "lmstudio", ok=False).stderr
    assert not (private_home / ".lmstudio").exists()


def test_a_folder_that_holds_only_our_entry_is_no_installation(private_home):
    (folder := private_home / ".lmstudio").mkdir()
    (folder / "mcp.json").write_text("{}")
    (folder / "mcp.json.20260101-000000.bak").write_text("{}")
    lm_studio = replace(known.named("lmstudio"), signs=())
    assert not lm_studio.seems_installed(private_home)
    (folder / "models").mkdir()
    assert lm_studio.seems_installed(private_home)
