"""Asks the model to write, and turns the code that it sends into an edit."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from agentic_workspace.actions import digest_of
from agentic_workspace.agent.guided.attempts import Edit, Operation
from agentic_workspace.agent.guided.showing import MAX_SHOWN_LINES, joined
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Unusable, Work
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.search import overview
from agentic_workspace.features.syntax import forgotten_imports, replies
from agentic_workspace.features.syntax.merging import Unplaceable
from agentic_workspace.files.diffs import common_ends
from agentic_workspace.llm import tokens

PROGRAMMER = "You are an expert programmer."
MAX_RULES_TOKENS = 400
SPARE_TOKENS = 350
"""What a reply may take beyond the code that it was shown: a sentence, and some new code."""
UNCHANGED = "it changes nothing"
_EARLIER = "The user's earlier messages follow. That work is over, but any rule in them still holds:"


def system_of(work: Work, file: str = "", role: str = PROGRAMMER) -> str:
    """With the user's standing instructions, those of the nearest package around `file`, and their earlier messages."""
    workspace, background = work.bench.workspace(), work.background
    guides = (overview.guide(workspace, f"{folder}/")[1] for folder in PurePosixPath(file).parents[:-1])
    rules = background.rules, next(filter(None, guides), "")
    earlier = "\n".join([_EARLIER, *(f"- {each}" for each in background.earlier)]) if background.earlier else ""
    return joined(role, *(tokens.shorten(each, MAX_RULES_TOKENS) for each in rules), earlier)


def request_of(work: Work, task: Task) -> str:
    room = work.asker.model.context // 5
    context = tokens.shorten(joined(work.background.news, task.context), room)
    return joined(context, tokens.shorten(task.text, room), *work.journal.additions)


def new_text(
    work: Work,
    prompt: str,
    file: str,
    old: str | None,
    merge: Callable[[str], str],
    *,
    shown: str | None = None,
    others: Sequence[str] = (),
    temperature: float | None = None,
) -> str:
    """The file's text after the model's reply. `merge` makes it from one block. `old` is None for a new file.

    `shown` is the code that the reply should replace, which bounds its size. It may run on into the `others`.
    """

    def vetted(code: str) -> str:
        try:
            new = forgotten_imports.added(file, old or "", merge(code))
        except Unplaceable as why:
            raise Unusable(str(why)) from None
        if new == old or not new.strip():
            raise Unusable(UNCHANGED)
        return new

    def usable(code: str) -> bool:
        try:
            return bool(vetted(code))
        except Unusable:
            return False

    work.take_round()
    others = [name for name in others if name != file and f"{name}\n" not in (old or "")]
    most = 0 if shown is None else SPARE_TOKENS + tokens.estimate(shown) * 5 // 4
    enough = replies.until(file, usable, others)
    answer = work.asker.text(prompt, system_of(work, file), most, enough, temperature=temperature)
    # A model that has finished sometimes leaves its last fence out, or gives only a part of it.
    closed = f"{answer.text.rstrip().rstrip('`')}\n```" if answer.finish != "length" else ""
    if found := replies.found(file, answer.text, others) or replies.found(file, closed, others):
        return vetted(next(filter(usable, found), found[0]))
    if answer.finish == "length":
        raise Unusable("it repeats itself" if answer.looped else "it ran on past its limit, and was cut off")
    raise Unusable("it holds no code block")


def edit(sources: Sources, texts: Mapping[str, str], label: str = "", moves: Mapping[str, str] | None = None) -> Edit:
    """The edit that makes the `moves`, and then gives each file its new text."""
    origins = {target: source for source, target in (moves or {}).items()}
    operations = [{"action": "move", "path": source, "destination": target} for target, source in origins.items()]
    changes = [_operation(sources, origins.get(file, file), text) | {"path": file} for file, text in texts.items()]
    label = label or some(dict.fromkeys([*origins, *texts]), 6)
    return Edit([*operations, *changes], label, digest_of(*texts, *texts.values()))


def _operation(sources: Sources, file: str, new: str) -> Operation:
    """The hash refuses it if the user has saved the file meanwhile."""
    if not (sources.workspace.root / file).exists():
        return {"action": "create", "path": file, "content": new}
    known = {"path": file, "expected_sha256": sources.sha256(file)}
    before, after = sources.lines(file), new.removesuffix("\n").split("\n")
    if len(before) <= MAX_SHOWN_LINES:
        return {"action": "rewrite", **known, "content": new}
    head, tail = common_ends(before, after)
    content = "".join(f"{line}\n" for line in after[head : len(after) - tail])
    return {"action": "splice", **known, "start_line": head + 1, "end_line": len(before) - tail, "content": content}
