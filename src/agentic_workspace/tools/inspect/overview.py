from agentic_workspace.actions import Args, Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import hint
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.inspect import tool

MAX_CHARS = 2300
"""With room left for a note or two under the promised 2,500."""
TREE_CHARS = 800
MODES = {
    "manual": "manual. The user approves each edit and command.",
    "plan": "plan. Edits and commands need a plan that the user has accepted (workspace_plan propose).",
    "auto": "auto. Edits and commands run at once.",
}


@tool.action(
    "overview",
    "Describe the project: mode, languages, how to test, its top folders, and its notes for agents.",
    aliases=("tree", "directory_tree", "project", "summary", "structure", "pwd"),
)
def overview(args: Args, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features import notes
    from agentic_workspace.features.commands.checks import detection
    from agentic_workspace.features.git.describe import branch
    from agentic_workspace.features.search import overview as parts

    root, survey = workspace.root, parts.survey(workspace)
    checks, on = detection.described(root, settings.test_command), branch(root)
    known = {"Mode": MODES[settings.permission_mode], "Languages": ", ".join(survey.languages)}
    known |= {"Test with": clip("; ".join(checks), 160), "Git branch": clip(on)}
    summary, lines = f"Root: {clip(str(root), 200)}", [f"{key}: {value}" for key, value in known.items() if value]
    room = min(MAX_CHARS, call.budget + 400) - len("\n".join([summary, *lines]))

    name, guide = parts.guide(workspace)
    texts = [
        (name, guide, hint("inspect", "read", path=name)),
        ("MEMORY.md", notes.memory(store), hint("notes", "read")),
    ]
    texts = [each for each in texts if each[1].strip()]
    lines += (tree := parts.tree(survey.folders, min(TREE_CHARS, room // 2)) or ["The project has no files yet."])
    room -= len("\n".join(tree)) + 1
    notes_at = len("\n".join([summary, *lines]))
    for place, (name, whole, rest) in enumerate(texts):
        start, is_all = parts.start_of(whole, max(0, min(900, room // (len(texts) - place) - len(rest) - 30)))
        lines.append(f"{name}:\n{start}" + ("" if is_all else f"\nThe rest: {rest}"))
        room -= len(lines[-1]) + 1
    data = {"root": str(root), "mode": settings.permission_mode, "languages": survey.languages, "branch": on}
    return Result(summary, "\n".join(lines), data=data | {"checks": checks, "notesAt": notes_at})
