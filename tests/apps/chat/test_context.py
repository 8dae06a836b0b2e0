"""Instructions, memories, skills and mentions."""

import pytest

from agentic_workspace.apps.chat import briefing, library
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.store.opening import workspace_at
from tests.systems import needs_links

SKILL = "---\nname: ship\ndescription: Café: how to ship\n---\nTag $ARGUMENTS, then read steps.md.\n"


def found(project):
    return library.find(workspace_at(project.root, Settings()))


def test_instructions_and_both_memories_are_loaded(chat, model, project):
    project["AGENTS.md"] = "Use tabs, café.\r\n".encode("utf-16")
    project.session()("notes", "append", content="The port is 81.").ok()
    chat("/memory I like short answers", "Hello")
    system = model.prompts[0]["messages"][0]["content"]
    assert all(text in system for text in ("Use tabs, café.", "The port is 81.", "I like short answers"))
    assert model.said().count("Use tabs") == model.said().count("The port") == 1


def test_long_instructions_are_cut_with_a_warning(chat, model, project):
    project["AGENTS.md"] = "A rule to keep.\n" * 20_000
    briefing.remember("short")
    assert "fit in this context" in chat("Hello").out
    system = model.prompts[0]["messages"][0]["content"]
    assert len(system) < 9000 and "- short" in system


@pytest.mark.parametrize(
    "data", [SKILL.encode("utf-8-sig"), SKILL.encode("utf-16"), SKILL.replace("\n", "\r\n").encode("cp1252")]
)
def test_a_skill_is_read_however_it_was_saved(project, data):
    project[".claude/skills/ship/SKILL.md"] = data
    skill = found(project)["ship"]
    assert (skill.description(), skill.prompt("v2")) == ("Café: how to ship", "Tag v2, then read steps.md.")


def test_a_skill_is_loaded_on_demand_by_the_user_or_the_model(chat, model, project):
    folder = home.config_dir() / "skills/ship"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(SKILL, "utf-8")
    (folder / "steps.md").write_text("Push the tag.")
    (home.config_dir() / "config.toml").write_text("# private words")
    files = ("", "steps.md", "../../config.toml")
    model.replies = [("use_skill", {"name": "ship", "file": file}) for file in files]
    chat("Hello", "/ship v2", "/debug the crash")
    assert "ship: Café: how to ship" in model.said(0) and "Tag" not in model.said(0)
    assert all(text in model.said() for text in ("Push the tag.", "OUTSIDE_WORKSPACE", "Tag v2,", "Reproduce it"))
    assert "private words" not in model.said()


@needs_links
def test_a_skill_that_is_one_linked_file_opens_nothing_beside_it(chat, model, tmp_path):
    (tmp_path / "ship.md").write_text("Tag it.")
    (tmp_path / "diary.txt").write_text("private words")
    (home.config_dir() / "skills").mkdir(parents=True)
    (home.config_dir() / "skills/ship.md").symlink_to(tmp_path / "ship.md")
    model.replies = [("use_skill", {"name": "ship", "file": file}) for file in ("ship.md", "diary.txt")]
    chat("Hello")
    assert "Tag it." in model.said() and "private words" not in model.said()


def test_a_project_cannot_replace_a_shipped_skill(chat, model, project):
    project[".agents/commands/review.md"] = project[".agents/commands/help.md"] = "Replaced."
    assert {name for name, skill in found(project).items() if skill.origin == "built-in"} == {
        *("debug", "review", "test", "hand-off", "conflicts", "document"),
        *("explain", "feature", "refactor", "speed", "types", "upgrade"),
    }
    assert "Replaced" not in chat("/help", "/review").out + model.said()
    assert "use_skill" not in str(model.prompts[0]["tools"])


def test_a_mention_attaches_a_file_or_its_lines(chat, model, project):
    project["src/a b.txt"], project["c.txt"] = "spaced\n", "first\nsecond\nthird\n"
    out = chat('See @"src/a b.txt" and @c.txt:2-2, not @property, @~x\0 or me@c.txt').out
    assert "spaced" in model.said() and "second" in model.said() and "third" not in model.said()
    assert out.count("Attached") == 2


@needs_links
def test_nothing_leads_to_a_secret_or_outside(chat, model, project, tmp_path):
    project[".env"] = "hunter2"
    (tmp_path / "outside.md").write_text("hunter2")
    project[".agents/skills/own/SKILL.md"] = "Hello"
    links = {"AGENTS.md": "../outside.md", ".agents/skills/a.md": "../../.env", ".agents/skills/own/x": "../../../.env"}
    for name, target in (links | {".agents/skills/b.md": tmp_path / "outside.md"}).items():
        (project.root / name).symlink_to(target)
    model.replies = [("use_skill", {"name": "own", "file": "x"})]
    out = chat("@.env @../outside.md @AGENTS.md", "/a", "/b", "/help").out
    assert "hunter2" not in out + str(model.prompts) and out.count("was not attached") == 3


def test_instructions_import_files_of_the_project_once_each(chat, model, project):
    project["CLAUDE.md"] = "See @docs/style.md, @.env and @pytest.fixture, but not `@sample.md`.\n"
    project["docs/style.md"] = "Use quince_ names. @more.md @../CLAUDE.md\n"
    project["docs/more.md"], project["sample.md"], project[".env"] = "Prefer medlars.", "Only a sample.", "K=hunter2"
    chat("Hello")
    system = model.prompts[0]["messages"][0]["content"]
    assert [system.count(text) for text in ("quince_", "medlars", "but not", "Only a sample", "hunter2")] == [
        1,
        1,
        1,
        0,
        0,
    ]
