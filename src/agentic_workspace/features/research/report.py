"""A research as Markdown with numbered sources. Text from a page or a model stays text when that is rendered."""

import hashlib
import re

from agentic_workspace.actions import Artifact
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.research import quotes, runs
from agentic_workspace.features.research.ledger import MAX_OFFERED_CHARS, Ledger, Research, Source
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import now

_SOURCE_ID = re.compile(r"\[?\b(source_[a-z0-9]{5})\b\]?")
_CODE_OR_MARKUP = re.compile(r"(?<![`\\])(`[^`\n|]+`)(?!`)|`|<(?=[A-Za-z/!?])|\\(?=[^\w\s])|!(?=\[)|\[(?=\d+\])")


def write(ledger: Ledger, id: str, conclusion: str = "", title: str = "") -> Research:
    """A `conclusion` replaces the earlier one."""
    with ledger.store.lock():
        research = ledger.get(id)
        if not research.sources:
            way = hint("research", "fetch", url=_untried(ledger, research.id) or research.first_result or ...)
            raise Refusal("NOT_FOUND", f"{research.id} has no sources to report on. Fetch a page first: {way}")
        for cited in _SOURCE_ID.findall(conclusion):
            research.cite(ledger.source(cited).id)
        _check(ledger, research, conclusion)
        research.conclusion, research.title = conclusion or research.conclusion, title or research.title
        research.reported = now()
        ledger.store.write(f"research/{research.id}/report.md", sendable(render(ledger, research)).encode())
        ledger.save(research)
    return research


def stored(ledger: Ledger, id: str) -> list[Artifact]:
    """The report's file, if there is one."""
    if (data := ledger.store.read(name := f"research/{id}/report.md")) is None:
        return []
    return [Artifact("report", f"{STORE}/{name}", hashlib.sha256(data).hexdigest(), len(data), f"The report of {id}")]


def render(ledger: Ledger, research: Research) -> str:
    sources = list(ledger.sources_of(research.sources))
    numbers = {source.id: f"[{number}]" for number, source in enumerate(sources, 1)}
    run = runs.find(ledger.store, research.id)

    def cited(text: str) -> str:
        return _SOURCE_ID.sub(lambda found: mark(found[1]), inert(text))

    def mark(id: str) -> str:
        return numbers.get(id, "[source lost]")

    title = research.title or next((source.title for source in sources if source.title), "Research")
    sections = {"Conclusion": cited(research.conclusion)}
    if run and run.synthesis:
        sections["Summary"] = f"{cited(run.synthesis)}\n\n*{inert(run.synthesis_note)}*"
    findings = []
    for note in research.notes:
        apart = "".join(f' "{quote}"' for quote in note.quotes if quote not in note.content)
        body = cited(note.content + apart)
        findings.append(
            f"- {body}{chr(10) if body.endswith('```') else ' '}{mark(note.source_id)}".replace("\n", "\n  ")
        )
    sections["Findings"] = "\n".join(findings)
    if run:
        quoted = (f"{inert(excerpt.text)}\n\n— {mark(excerpt.source_id)}" for excerpt in run.excerpts)
        sections["Best passages"] = "\n\n".join("> " + quote.replace("\n", "\n> ") for quote in quoted)
    sections["Sources"] = "\n".join(_entry(number, source) for number, source in enumerate(sources, 1))
    sections["Searches"] = "\n".join(f"- {_line(query)}" for query in research.queries)
    sections["Left out"] = "\n".join(f"- {_line(problem)}" for problem in (run.problems() if run else ()))
    parts = [f"# {_line(title)}", *(f"## {name}\n\n{body}" for name, body in sections.items() if body)]
    return "\n\n".join(parts) + "\n"


def inert(text: str) -> str:
    """Escapes HTML, images and what would pass for our citations, outside code. An open code block is closed."""
    lines, fence = [], ""
    for line in text.split("\n"):
        marks = re.fullmatch(r" {0,3}(`{3,})([^`]*)", line)
        if fence:
            fence = "" if marks and len(marks[1]) >= len(fence) and not marks[2].strip() else fence
        elif marks and line.startswith("`"):
            fence = marks[1]
        else:
            line = _CODE_OR_MARKUP.sub(lambda found: found[1] or "\\" + found[0], line).replace("~~~", "\\~~~")
        lines.append(line)
    return "\n".join([*lines, fence] if fence else lines)


def _line(text: str) -> str:
    return re.sub(r"[\\`<\[\]]", r"\\\g<0>", clip(text, 600))


def _entry(number: int, source: Source) -> str:
    address = re.sub(r"[<>\s]", "", source.url)
    facts = _line(f"{source.id}, fetched {source.fetched[:19]}Z, SHA-256 {source.sha256[:12]}")
    return f"{number}. {_line(source.title) or 'Untitled'}: <{address}> ({facts})"


def _untried(ledger: Ledger, id: str) -> str:
    """The first address that a deep run found and has not tried, or nothing."""
    if not (run := runs.find(ledger.store, id)):
        return ""
    tried = {visit.url for visit in run.visits}
    return next((url for url in run.found() if url not in tried and len(url) < MAX_OFFERED_CHARS), "")


def _check(ledger: Ledger, research: Research, conclusion: str) -> None:
    absent = quotes.found_in(conclusion)
    for source in ledger.sources_of(research.sources if absent else []):
        absent = absent and quotes.missing(absent, f"{source.title}\n{ledger.text(source)}")
    if absent:
        way = "Copy the words exactly, or drop the quotation marks."
        raise Refusal("NO_MATCH", f'Not written: no source of {research.id} says "{clip(absent[0], 150)}". {way}')
