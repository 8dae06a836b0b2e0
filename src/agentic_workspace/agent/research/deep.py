"""A deep run's work: search, read side by side, drop duplicates, rank, summarise, report."""

import logging
import re
import time
from concurrent.futures import Future, as_completed
from contextlib import suppress
from threading import Event, Thread

from agentic_workspace.agent.research import synthesis
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import ranking
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.features.research import passages, reading, report, runs
from agentic_workspace.features.research.ledger import Ledger, Source
from agentic_workspace.features.research.runs import Excerpt, Run, Search, Visit
from agentic_workspace.features.web import providers, urls
from agentic_workspace.features.web.guard import Guard

MAX_QUERIES = 6
MAX_SECONDS = 180
"""For searching and reading. The summary has its own limit."""
SIDE_BY_SIDE = 4
ATTEMPTS_PER_PAGE = 3
MAX_EXCERPTS = 10
EXCERPTS_PER_SOURCE = 3
SAME = 0.8
"""Two texts are one when they share this much of their three-word phrases."""


def plan_queries(question: str, extra: list[str]) -> list[str]:
    """The question, the caller's own queries, each part of a compound question, and its key words."""
    parts = re.split(r"(?i)[?;]\s+|,? and (?=(?:how|what|why|when|where|which|who)\b)| (?:vs\.?|versus) ", question)
    keywords = " ".join(
        word for word in re.findall(r"\w[\w.+#'-]*", question) if word.lower() not in ranking.STOP_WORDS
    )
    queries: dict[str, str] = {}
    for query in (question, *extra, *(part for part in parts if ranking.terms(part)), keywords):
        queries.setdefault(query.casefold().strip(" ?."), " ".join(query.split()))
    queries.pop("", None)
    if len(queries) == 1:
        queries[""] = f"{keywords or question} overview"
    return list(queries.values())[:MAX_QUERIES] or [question]


class Worker:
    """Only the thread that calls `work` changes the run."""

    def __init__(self, ledger: Ledger, settings: Settings, run: Run, stop: Event) -> None:
        self.ledger, self.settings, self.run, self.stop = ledger, settings, run, stop
        self.deadline = time.monotonic() + MAX_SECONDS
        self.phrases: dict[str, set[int]] = {}

    def work(self) -> None:
        run = self.run
        try:
            self._search()
            self._read()
            self._conclude()
            run.status = "done"
        except Exception as error:
            if not isinstance(error, Refusal | OSError):
                logging.getLogger(__name__).exception("%s failed", run.id)
            run.status, run.problem = "stopped", _cause(error)
        with suppress(OSError, Refusal):  # Unsaved, it shows as interrupted, and can be resumed all the same.
            runs.save(self.ledger.store, run)

    def _save(self) -> None:
        runs.save(self.ledger.store, self.run)
        if self.stop.is_set():
            raise Refusal("TIMEOUT", "It was cancelled.")

    def _search(self) -> None:
        """One at a time: public providers refuse a burst."""
        again = not self.run.found()
        for search in self.run.searches:
            if again or not search.done:
                self._ask(search)
                self._save()
        if not self.run.found():
            problems = [search.problem for search in self.run.searches if search.problem]
            raise Refusal("UNAVAILABLE", problems[0] if problems else "The searches found nothing. Try other words.")

    def _ask(self, search: Search) -> None:
        # Searching may take half of the time, so that there is some to read in.
        until = min(self.deadline - MAX_SECONDS / 2, time.monotonic() + self.settings.web_timeout_seconds * 2)
        limits = reading.limits(self.settings, MAX_SECONDS, self.stop)
        try:
            answer = providers.search(search.query, tuple(self.run.providers), self.settings, limits, until)
        except Refusal as refusal:
            search.problem = refusal.message
        else:
            search.done, search.provider, search.problem = True, answer.provider, ""
            search.urls = [hit.url.text for hit in answer.hits]

    def _candidates(self) -> list[urls.Url]:
        """Each page that was found, once, less what was tried or may not be reached."""
        guard, found = Guard.of(self.settings), dict[str, urls.Url]()
        for url in map(urls.parse, self.run.found()):
            found.setdefault(urls.identity(url), url)
        tried = {visit.url for visit in self.run.visits}
        allowed = [url for url in found.values() if guard.lists(url.host)]
        return [url for url in (allowed or found.values()) if url.text not in tried]

    def _read(self) -> None:
        run = self.run
        run.visits = [visit for visit in run.visits if not visit.retry]
        for source in self.ledger.sources_of(run.sources()):
            self.phrases[source.id] = _phrases(self.ledger.text(source))
        waiting = self._candidates()[: max(0, run.max_pages * ATTEMPTS_PER_PAGE - len(run.visits))]
        while waiting and (wanted := min(SIDE_BY_SIDE, run.max_pages - len(run.sources()))) > 0:
            if time.monotonic() > self.deadline - 1:
                run.problem = f"Reading stopped at the limit of {MAX_SECONDS} s."
                break
            batch, waiting = {self._begin(url): url for url in waiting[:wanted]}, waiting[wanted:]
            for future in as_completed(batch):
                run.visits.append(self._visit(batch[future].text, future))
                self._save()
        if not run.sources():
            raise Refusal("UNAVAILABLE", f"No page could be read. {next(iter(run.problems()), '')}")

    def _begin(self, url: urls.Url) -> Future[Source]:
        """On a daemon thread: a pool's threads would keep the server from ending."""
        future: Future[Source] = Future()

        def fetch() -> None:
            try:
                source = reading.download(self.ledger, self.settings, url, self.run.question, self.deadline, self.stop)
                future.set_result(source)
            except Exception as error:
                future.set_exception(error)

        Thread(target=fetch, name="deep-fetch", daemon=True).start()
        return future

    def _visit(self, url: str, future: Future[Source]) -> Visit:
        if error := future.exception():
            final = isinstance(error, Refusal) and error.code in ("NOT_FOUND", "UNSUPPORTED")
            return Visit(url, problem=_cause(error), retry=not final)
        source = future.result()
        phrases = _phrases(self.ledger.text(source))
        if twin := next((id for id, other in self.phrases.items() if _alike(phrases, other)), None):
            return Visit(url, problem=f"It repeats {twin}.")
        self.phrases[source.id] = phrases
        with self.ledger.changing(self.run.id) as research:
            research.cite(source.id)
        return Visit(url, source.id)

    def _conclude(self) -> None:
        run = self.run
        run.excerpts = self._excerpts()
        if not run.excerpts:
            run.problem = f"{run.problem} No passage of these pages matches the question.".strip()
        self._save()
        report.write(self.ledger, run.id)  # A slow model must not hold the passages back.
        if run.excerpts:
            run.synthesis, run.synthesis_note = synthesis.write(self.settings, run.question, run.excerpts, self.stop)
            self._save()
            report.write(self.ledger, run.id)

    def _excerpts(self) -> list[Excerpt]:
        sources = self.ledger.sources_of(self.run.sources())
        pool = [(source.id, passage) for source in sources for passage in passages.split(self.ledger.text(source))]
        chosen: list[Excerpt] = []
        for index, _ in passages.ranked(self.run.question, [passage for _, passage in pool]):
            id, passage = pool[index]
            if sum(other.source_id == id for other in chosen) >= EXCERPTS_PER_SOURCE:
                continue
            if not any(_alike(_phrases(passage.text), _phrases(other.text)) for other in chosen):
                chosen.append(Excerpt(id, passage.text))
            if len(chosen) == MAX_EXCERPTS:
                break
        return chosen


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError | Refusal):
        return io_refusal(error).message
    return f"{type(error).__name__}: {clip(str(error), 200)}"


def _phrases(text: str) -> set[int]:
    words = re.findall(r"\w+", text.casefold())
    return set(map(hash, zip(words, words[1:], words[2:], strict=False))) or {hash(text)}


def _alike(one: set[int], other: set[int]) -> bool:
    return len(one & other) >= SAME * max(len(one), len(other))
