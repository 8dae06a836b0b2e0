"""Answers a question from the web. One fact is looked up in the best pages, and a wider topic gets deep research."""

import re

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.intents import TEXT, one_of
from agentic_workspace.agent.guided.procedures.answer import ANSWER_TOKENS, NOT_FOUND
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, unverified
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.base.texts.words import count
from agentic_workspace.features.research import runs
from agentic_workspace.features.research.ledger import Ledger
from agentic_workspace.llm import tokens

MAX_PAGES = 3
PAGE_TOKENS = 900
_ADDRESS = re.compile(r"https?://[^\s<>\"'`]+[^\s<>\"'`.,;:!?)]")
_QUERY = Question(
    "Say what the user wants to find out on the web, as one short question.",
    "question",
    TEXT | {"maxLength": 200},
    (("look up when node 22 support ends and write it down with sources", "When does support for Node 22 end?"),),
)
_BREADTH = Question(
    "Say what each message wants from the web: one fact, or an overview that draws on several pages.",
    "wants",
    one_of("fact", "overview"),
    (
        ("look up when node 22 support ends and write it down with sources", "fact"),
        ("research the pros and cons of sqlite for a web app", "overview"),
        ("find online the default port of redis, and put it in a report", "fact"),
        ("vergleiche im Netz uv mit poetry", "overview"),
    ),
)
_ORDER = f"Answer in one or two sentences, from the page above only. If it does not say, reply only {NOT_FOUND}."


def research(work: Work, task: Task) -> Report:
    request = drafting.request_of(work, Task(task.text))
    question = str(work.ask(_QUERY, request) or task.text)[:200]
    addresses = _ADDRESS.findall(task.text)
    if not addresses and work.ask(_BREADTH, request) == "overview":
        return _deep(work, question)
    return _look_up(work, question, addresses)


def _deep(work: Work, question: str) -> Report:
    reply = work.call("research", action="deep", query=question)
    while reply.ok and reply.data["status"] == "running":
        work.mind_limits()
        reply = work.call("research", action="show", research_id=reply.data["researchId"])
    if not reply.ok:
        return failed(reply.refusal.message)
    if reply.data["status"] != "done":
        return failed(reply.envelope["summary"])
    return _summary(work, reply.data["researchId"], reply.data["path"])


@recorded
def _summary(work: Work, research_id: str, path: str) -> Report:
    """Only sentences that their sources bear out are in a run's summary, so there may be none."""
    run = runs.find(work.store, research_id)
    if not run or not run.excerpts:
        return failed("The answer was not found in the pages that were read.")
    sources = "\n".join(source.line() for source in Ledger(work.store).sources_of(run.sources()))
    text = joined(run.synthesis, sources, f"The report is {path}.")
    return Report("done", text) if run.synthesis else unverified(text, "it has passages, and no summary.")


def _look_up(work: Work, question: str, addresses: list[str]) -> Report:
    if not addresses:
        found = work.call("research", action="search", query=question)
        if not found.ok:
            return failed(found.refusal.message)
        addresses = [line for line in found.detail.split("\n") if _ADDRESS.fullmatch(line)]
    for address in addresses[:MAX_PAGES]:
        page = work.call("research", action="fetch", url=address, query=question)
        if page.ok and (finding := _finding(work, question, page.detail)):
            # Words in quotation marks must be the page's own, and a small model's rarely are.
            work.call("research", action="note", url=address, content=re.sub(r'["“”]', "", finding))
            report = work.call("research", action="report")
            return Report(
                "done", joined(finding, f"Source: {address}", report.envelope["summary"] if report.ok else "")
            )
    return failed(f"The answer was not found in {count(len(addresses[:MAX_PAGES]), 'page')}.")


@recorded
def _finding(work: Work, question: str, page: str) -> str:
    prompt = joined(
        tokens.shorten(page, min(PAGE_TOKENS, work.asker.model.context // 3)), f"Question: {question}", _ORDER
    )
    work.take_round()
    said = work.quietly.text(prompt, most=ANSWER_TOKENS, temperature=0).text.strip()
    return "" if NOT_FOUND in said else said
