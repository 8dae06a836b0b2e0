"""Answers a question from the web: search, read the best pages, note what one says, and write the report."""

import re

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.intents import TEXT
from agentic_workspace.agent.guided.procedures.answer import ANSWER_TOKENS, NOT_FOUND
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.base.texts.words import count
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
_ORDER = f"Answer in one or two sentences, from the page above only. If it does not say, reply only {NOT_FOUND}."


def research(work: Work, task: Task) -> Report:
    question = str(work.ask(_QUERY, drafting.request_of(work, Task(task.text))) or task.text)[:200]
    addresses = _ADDRESS.findall(task.text)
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
