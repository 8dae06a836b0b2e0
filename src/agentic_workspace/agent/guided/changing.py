"""New files and asked-for changes: a list of files, then one block for each, then one transaction."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting, examples, fairness, merging, prompts
from agentic_workspace.agent.guided.drafting import MAX_SHOWN_LINES, WHOLE_FILE_LINES, Unusable
from agentic_workspace.agent.guided.progress import Operation, Trial
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.agent.suspects import ranking
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources, file_names, is_test
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax.languages import extension_of, language_of

MAX_FILES = 12
MAX_LISTED = 30
MAX_CHOICES = 60
MAX_CONTEXT_FILES = 2
PASSAGE_LINES = 30
_FILES = Question(
    "List the paths of the files that must be created or edited for the user's request, and no others.",
    "files",
    {"type": "array", "items": {"type": "string"}, "maxItems": MAX_FILES},
)
_CODE_WORD = re.compile(r"`([\w.]{3,})(?:\(\))?`|\b(\w+_\w+|[a-z]+[A-Z]\w*|[A-Z][a-z]+[A-Z]\w*)\b(?!\.\w)|\b(\w{3,})\(")


def choose_files(work: GuidedWork) -> list[str]:
    """Code before tests, since the tests must fit it. Empty if the work is not of this kind."""
    sources, request = work.sources(), work.progress.request
    named, mentioning = sources.named_in(request), _mentioning(sources, request)
    listed = list(dict.fromkeys([*named, *mentioning, *sources.names]))[:MAX_LISTED]
    lines = (f"{name} (has {mentioning[name]})" if name in mentioning else name for name in listed)
    listing = "\n".join(lines) or "(none)"
    answer = work.asker.typed(_FILES, f"{drafting.request_of(work)}\n\nFiles in the project:\n{listing}")
    said = [each for each in answer if isinstance(each, str)] if isinstance(answer, list) else file_names(request)[:1]
    files = list(dict.fromkeys(filter(None, (_path(sources, each) for each in said[:MAX_FILES]))))
    if work.progress.fixing and not work.progress.first:
        # A small model lists the failing test too, and no run would show what it did to it.
        files = [name for name in files if not is_test(name) or name in named or name not in sources.names]
    return sorted(files, key=is_test)


def draft(work: GuidedWork) -> Trial | None:
    """None if a new file could not be had, or nothing was changed."""
    progress = work.progress
    for file in progress.files:
        while file not in progress.drafts:
            if progress.failures >= work.asker.model.settings.guided_attempts:
                return None
            work.take_round()
            work.note(f"Writing {file}")
            try:
                progress.drafts[file] = _write(work, work.sources(), file)
                progress.misses = 0
            except Unusable as why:
                progress.failures, progress.misses = progress.failures + 1, progress.misses + 1
                work.note(f"The reply for {file} was dropped: {why}.")
                if progress.misses > 1 and isinstance(why, drafting.Unchanged):
                    progress.drafts[file], progress.misses = {}, 0  # Asked twice, it sees nothing to do there.
    written = {file: operation for file, operation in progress.drafts.items() if operation}
    return Trial(list(written.values()), ", ".join(written)) if written else None


def _path(sources: Sources, said: str) -> str:
    """Nothing for what is no text file that may be written."""
    try:
        place = sources.workspace.check_writable(sources.workspace.resolve(said))
    except Refusal:
        return ""
    if place.path.exists():
        is_text = place.path.is_file() and (sources.text(place.name) or not place.path.stat().st_size)
        return place.name if is_text and extension_of(place.name) != "ipynb" else ""
    twins = [name for name in sources.names if name.endswith(f"/{place.name}")]
    return twins[0] if len(twins) == 1 else place.name


def _code_words(request: str) -> list[str]:
    return list(dict.fromkeys(word for groups in _CODE_WORD.findall(request) for word in groups if word))[:20]


def _mentioning(sources: Sources, request: str) -> dict[str, str]:
    """The files that have one of the request's identifiers, and which."""
    if not (words := _code_words(request)):
        return {}
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b")
    return {name: found[0] for name in sources.names if (found := pattern.search(sources.text(name)))}


def _write(work: GuidedWork, sources: Sources, file: str) -> Operation:
    request = drafting.request_of(work)
    context = prompts.joined(
        _context(work, sources, file), _named_code(work, sources), prompts.avoid(work.progress.errors)
    )
    old = sources.text(file) if (sources.workspace.root / file).exists() else None
    if not old and is_test(file) and (tests := examples.tests_for(work, file)):
        work.progress.examples.append(file)
        return drafting.operation(sources, file, old, tests)
    if not old:
        prompt = prompts.create(request, context, file, is_test(file))
        return drafting.operation(sources, file, old, drafting.new_text(work, prompt, file, old, str))
    spot, lines = _part(work, sources, file), sources.lines(file)
    if not work.may_show(spot or Spot(file, 1, 1)):
        raise Unusable(f"{file} may not be read")
    if spot:
        prompt = prompts.change(request, context, spot, lines, whole=(spot.first, spot.last) == (1, len(lines)))
    else:
        prompt = prompts.extend(request, context, file, _outline(sources, file))
    new = drafting.new_text(work, prompt, file, old, _merger(work, sources, spot, file, old))
    return drafting.operation(sources, file, old, new)


def _context(work: GuidedWork, sources: Sources, file: str) -> str:
    """The files just drafted, then the others that the request names. A large one is only outlined."""
    drafts = work.progress.drafts.items()
    texts = {name: draft["content"] for name, draft in drafts if draft.get("action") in ("create", "rewrite")}
    for name in sources.named_in(work.progress.request):
        if len(texts) >= MAX_CONTEXT_FILES:
            break
        if name != file and name not in texts and work.may_show(Spot(name, 1, WHOLE_FILE_LINES)):
            is_small = drafting.fits(work, sources.lines(name), WHOLE_FILE_LINES)
            texts[name] = sources.text(name) if is_small else _outline(sources, name)
    small = [name for name, text in texts.items() if drafting.fits(work, text.split("\n"), WHOLE_FILE_LINES)]
    return prompts.others({name: texts[name] for name in small[-MAX_CONTEXT_FILES:]})


def _named_code(work: GuidedWork, sources: Sources) -> str:
    """The definitions that the request names in other files. Else a small model guesses how they are called."""
    request, shown = work.progress.request, list[str]()
    words, known = _code_words(request), {*work.progress.files, *sources.named_in(request)}
    for name in islice((name for name in _mentioning(sources, request) if name not in known), MAX_LISTED):
        for each in (each for each in sources.definitions(name) if each.name in words and not is_test(name)):
            spot = Spot(name, each.first, min(each.last, each.first + PASSAGE_LINES), is_part=True)
            if len(shown) < MAX_CONTEXT_FILES and work.may_show(spot):
                shown.append(prompts.code_of(spot, sources.lines(name)))
    return prompts.joined(*shown)


def _outline(sources: Sources, file: str) -> str:
    found = sources.definitions(file)[:MAX_CHOICES]
    signatures = ["    " * len(each.parents) + each.signature for each in found if len(each.parents) < 2]
    return "\n".join(signatures or ["…", *sources.lines(file)[-20:]])


def _part(work: GuidedWork, sources: Sources, file: str) -> Spot | None:
    """What to show of a file. None if only new code is needed."""
    lines = sources.lines(file)
    spots = {spot.title: spot for spot in _definitions(work, sources, file)}
    if drafting.fits(work, lines, WHOLE_FILE_LINES if spots else MAX_SHOWN_LINES):
        return Spot(file, 1, len(lines))
    if not spots:
        return _passage(work, sources, file)
    titles = sorted(spots, key=lambda title: -_overlap(work.progress.request, title))[:MAX_CHOICES]
    order = f'Say which definition in {file} must be edited for the request, or "none" if only new code is needed.'
    question = Question(order, "definition", {"type": "string", "enum": [*titles, "none"]})
    return spots.get(work.asker.typed(question, prompts.joined(drafting.request_of(work), "\n".join(titles))))


def _definitions(work: GuidedWork, sources: Sources, file: str) -> Iterator[Spot]:
    """Those whose whole extent is known, and which are small enough to rewrite."""
    lines = sources.lines(file)
    for each in sources.definitions(file):
        is_whole = language_of(file) or each.last > each.first
        if is_whole and drafting.fits(work, lines[each.first - 1 : each.last], MAX_SHOWN_LINES):
            yield ranking.spot_of(file, each)


def _passage(work: GuidedWork, sources: Sources, file: str) -> Spot:
    """Of a long file without definitions: around the line that shares most words with the request, else the end."""
    lines = sources.lines(file)
    best = max(range(len(lines)), key=lambda at: (_overlap(work.progress.request, lines[at]), at))
    return Spot(file, max(1, best + 1 - PASSAGE_LINES // 2), min(len(lines), best + 1 + PASSAGE_LINES // 2))


def _overlap(request: str, text: str) -> int:
    """Whole identifiers count, and so do their parts."""
    return sum(
        len(set(re.findall(pattern, request.lower())) & set(re.findall(pattern, text.lower())))
        for pattern in (r"\w{3,}", r"[^\W_]{3,}")
    )


def _merger(work: GuidedWork, sources: Sources, spot: Spot | None, file: str, text: str) -> Callable[[str], str]:
    request, first = work.progress.request, work.progress.first
    were_failing = bool(first and not first.green)

    def merge(code: str) -> str:
        if not spot:
            new = merging.extended(file, text, code)
        elif work.progress.fixing and language_of(file) and not is_test(file):
            new = merging.mended(spot, text, code, request)
        else:
            new = merging.changed(spot, text, code, request)
        if not is_test(file):
            fault = fairness.of_source(text, new, is_check=False) if were_failing else ""
        elif file in sources.named_in(request) and not were_failing:
            fault = fairness.of_rewritten_tests(text, new)
        else:
            fault = fairness.of_users_tests(text, new, request)
        if fault:
            raise Unusable(fault)
        return new

    return merge
