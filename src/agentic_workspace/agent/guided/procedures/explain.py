"""Questions that are about no single piece of code: the whole project, the user's changes, or neither."""

import re

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.intents import one_of
from agentic_workspace.agent.guided.procedures.answer import ROLE, answer, unknown_names
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.search import overview
from agentic_workspace.llm import tokens

README_TOKENS = 400
TREE_CHARS = 500
MAX_NAMES = 25
DIFF_TOKENS = 1500
REPLY_TOKENS = 250
_MARKUP = re.compile(r"\s*(?:\[!\[|!\[|<|\.\. |:\w+:|[=~^-]{3,}\s*$)")
# Invited to name a mistake, a small model finds one in any diff.
_PURPOSE = Question(
    "Each message asks about the user's edits. Say whether it wants them described, or checked for mistakes.",
    "wants",
    one_of("description", "review"),
    (
        ("what's different since this morning", "description"),
        ("anything wrong with my diff?", "review"),
        ("was habe ich geändert", "description"),
        ("look over my edits before i push", "review"),
    ),
)


@recorded
def project(work: Work, task: Task) -> Report:
    sources = work.sources()
    readmes = [name for name in sources.names if name.lower().startswith("readme")]
    readable = [name for name in readmes[:1] if work.may_show(Spot(name, 1, 100))]
    lines = [line for name in readable for line in sources.lines(name) if not _MARKUP.match(line)]
    introduction, _ = overview.start_of("\n".join(lines), README_TOKENS * 3)
    layout = "\n".join(overview.tree(overview.survey(sources.workspace).folders, TREE_CHARS))
    largest = sorted(sources.code, key=lambda name: -len(sources.text(name)))[:3]
    names = [each.name for file in largest for each in sources.definitions(file) if not each.parents]
    public = some([name for name in names if not name.startswith("_")], MAX_NAMES)
    facts = joined(f"The project's files:\n{layout}", public and f"It defines: {public}", introduction)
    order = "Answer in at most four sentences, from the facts above only."
    return _reply(work, task, facts, order, f"See {', '.join([*readable, *largest])}." if readable or largest else "")


@recorded
def changes(work: Work, task: Task) -> Report:
    """Both "what did I change?" and "review my diff". We list the files ourselves, so that none can be missed."""
    status = work.call("vcs", action="status")
    if not status.ok:
        return failed(status.refusal.message)
    diff = work.call("vcs", action="diff", ref="HEAD")
    if not (diff.ok and "@@" in diff.text):
        latest = work.call("vcs", action="log", limit=3)
        return Report("done", joined(status.text, f"The latest commits:\n{latest.detail}" if latest.ok else ""))
    shown = tokens.shorten(diff.detail, min(DIFF_TOKENS, work.asker.model.context // 3))
    mistakes = "" if work.ask(_PURPOSE, task.text) == "description" else ", and any mistake that you see"
    order = (
        "Answer briefly, from the diff above only. Lines with + were added, and lines with - were removed. "
        f"Name each function that changed and how{mistakes}."
    )
    return _reply(work, task, f"The user's uncommitted changes:\n{fenced(shown, 'diff')}", order, status.text)


def code_or_general(work: Work, task: Task) -> Report:
    """A small model takes many a question about the project for a general one, so the code is tried first."""
    report = answer(work, task)
    return report if report.status == "done" else talk(work, task)


def ask_back(work: Work, task: Task) -> Report:
    """In a chat, the user's next message is read together with this one."""
    return failed("It is not clear what you want, so nothing was changed. Should I explain, change or run something?")


@recorded
def talk(work: Work, task: Task) -> Report:
    work.take_round()
    system = drafting.system_of(work, role="You are a coding assistant. Reply briefly, in the user's language.")
    said = work.quietly.text(drafting.request_of(work, task), system, REPLY_TOKENS).text.strip()
    return Report("done", said, "This answer does not come from the project's files.")


def _reply(work: Work, task: Task, facts: str, order: str, footer: str) -> Report:
    prompt = joined(facts, f"Question: {drafting.request_of(work, task)}", order)
    work.take_round()
    said = work.quietly.text(prompt, drafting.system_of(work, role=ROLE), REPLY_TOKENS, temperature=0).text.strip()
    invented = unknown_names(work.sources(), said, prompt)
    doubt = f"The answer names {some(invented)}, which was not found in this project." if invented else ""
    return Report("done", joined(said, footer), doubt)
