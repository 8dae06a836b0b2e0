"""Findings. Each cites a real source, and whatever it quotes is in that source."""

from contextlib import suppress

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.research import passages, quotes
from agentic_workspace.features.research.ledger import Ledger, Note, Source
from agentic_workspace.features.web import untrusted
from agentic_workspace.store import now


def add(ledger: Ledger, source: Source, content: str, quote: str, research_id: str) -> Result:
    text = ledger.text(source)
    quoted = list(dict.fromkeys([*quotes.found_in(content), *filter(None, [quote.strip().strip('"“”')])]))
    if absent := quotes.missing(quoted, f"{source.title}\n{text}"):
        raise _misquoted(ledger, source, text, absent[0])
    with ledger.changing(research_id) as research:
        known = [(note.content, note.source_id, note.quotes) for note in research.notes]
        if (entry := (content, source.id, quoted)) not in known:
            research.notes.append(Note(content, source.id, now(), quoted))
            known.append(entry)
        research.cite(source.id)
    number = known.index(entry) + 1
    checked = f" Found its {count(len(quoted), 'quotation')} there." if quoted else ""
    summary = f"Kept note {number} in {research.id}, citing {source.id} ({clip(source.url, 100)}).{checked}"
    data = {"researchId": research.id, "sourceId": source.id, "note": number, "quotesChecked": len(quoted)}
    return Result(summary, more=f"When you have all you need: {hint('research', 'report')}", data=data)


def _misquoted(ledger: Ledger, source: Source, text: str, quote: str) -> Refusal:
    message = f'Not kept: {source.id} does not say "{clip(quote, 150)}".'
    for other in ledger.sources_of(ledger.sources.recent(8)):
        with suppress(Refusal):
            if not quotes.missing([quote], ledger.text(other)):
                return Refusal("NO_MATCH", f"{message} {other.id} does: send that as source_id.")
    near = passages.best(quote, text, 700, most=1)
    way = "Copy its words exactly, or put it in your own words without quotation marks."
    output = f"The nearest passage:\n{untrusted.framed(near[0].text)}" if near else ""
    return Refusal("NO_MATCH", f"{message} {way}", output=output)
