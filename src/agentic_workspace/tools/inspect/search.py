import os
import re
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result, Unpublished
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.reading import elsewhere
from agentic_workspace.features.search.request import Output, Page
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import _paging, _work, tool
from agentic_workspace.tools.inspect._fields import Glob, Limit, Offset, Within

MAX_CONTEXT = 10


class Search(Args):
    query: Annotated[str, Aliases("pattern", "search", "text", "q", "search_term", "keyword", "term")] = Field(
        max_length=2000, description="Text within one line. Without capitals, it matches any case."
    )
    path: Within = "."
    glob: Glob = ""
    regex: Annotated[bool, Aliases("is_regex", "is_regexp", "use_regex", "regexp")] = Field(
        False, description="query is a regular expression."
    )
    context: Annotated[int, Aliases("context_lines", "-C", "-A", "-B")] = Field(
        0, ge=0, description=f"Lines to show around each match, up to {MAX_CONTEXT}."
    )
    output: Annotated[
        Output,
        Aliases("output_mode", "mode", files_with_matches="files", names="files", counts="count", lines="content"),
    ] = Field("content", description="Matching lines, file names, or a count for each file.")
    offset: Offset = 0
    limit: Limit = 50
    ignore_case: Annotated[bool, Aliases("case_insensitive", "-i"), Unpublished()] = False


@tool.action(
    "search",
    "Find text in files, source first.",
    {"query": "def main"},
    aliases=("grep", "rg", "ripgrep", "grep_search", "search_text", "search_content", "search_code", "find_text"),
)
def search(args: Search, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.search import finding

    workspace = elsewhere.searching(workspace, settings, args.path)
    page = _run(args, workspace, call)
    if not (page.hits or page.stopped) and (meant := _as_regex(args)):
        with suppress(Refusal):  # It is no regex after all.
            if (again := _run(meant, workspace, call)).hits:
                workspace.notes.append(f"Nothing matched as sent, so it was taken as the regex {clip(meant.query)}")
                args, page = meant, again
    found = f"{count(page.hits, 'match', 'matches')}{' or more' if page.capped else ''} in {count(page.files, 'file')}"
    if page.stopped:
        cure = "Use a simpler query, or give a path or glob."
        raise Refusal("TIMEOUT", f"{page.stopped} {cure} Found so far: {found}.", output="\n".join(page.lines))
    data = {"matches": page.hits, "files": page.files}
    named = "" if args.offset else _named_so(args, workspace, call, page)
    if not page.hits:
        where = "".join(f" in {clip(each)}" for each in (args.glob, args.path) if each not in ("", "."))
        skipped = finding.skipped(workspace, workspace.existing(args.path).name)
        return Result(f"No text matches {clip(args.query)}{where}.", skipped, named or _instead(args), data=data)
    total = page.hits if args.output == "content" else page.files
    _paging.check_offset(args.offset, total)
    more = _paging.onward("search", args, args.offset + page.shown, total)
    return Result(f"{found}:", "\n".join(page.lines), "\n".join(filter(None, [named, more])), data=data)


def _as_regex(args: Search) -> Search | None:
    """The search that was probably meant, if the query is written for grep. There `a\\|b` means a or b."""
    if "\\|" in args.query:
        swapped = re.sub(r"\\?[|()+?{}]|\\.", _swap_escape, args.query)
        return args.model_copy(update={"query": swapped, "regex": True})
    looks_like_regex = re.search(r"\.[*+]|\\[\w.(]|\w\|\w|^\^|\$$", args.query)
    is_open = "regex" not in args.model_fields_set and "\n" not in args.query
    return args.model_copy(update={"regex": True}) if looks_like_regex and is_open else None


def _swap_escape(found: re.Match[str]) -> str:
    """In grep's basic syntax, these signs are special with a backslash and plain without one."""
    sign = found[0]
    if sign[-1] not in "|()+?{}":
        return sign
    return sign[1] if len(sign) == 2 else f"\\{sign}"


def _run(args: Search, workspace: Workspace, call: Call) -> Page:
    query, regex = args.query, args.regex
    if "\n" in query and not regex:
        query = max(map(str.strip, query.split("\n")), key=len)
        workspace.notes.append(f"A search sees one line at a time, so it looked for: {clip(query)}")
    if args.ignore_case:
        query, regex = "(?i)" + (query if regex else re.escape(query)), True
    asked = _work.request(workspace, args.path, args.glob, query, call)._replace(
        regex=regex, output=args.output, context=min(args.context, MAX_CONTEXT), offset=args.offset, limit=args.limit
    )
    page: Page = _work.run("matches:search", asked, call)
    return page


def _named_so(args: Search, workspace: Workspace, call: Call, page: Page) -> str:
    """Small models give a file's name to this action when they want the file."""
    from agentic_workspace.features.search import finding, kinds

    query = args.query.strip()
    bare = not page.hits and re.fullmatch(r"[\w./-]{3,200}", query)
    if kinds.looks_like_a_file(query) or (bare and ("/" in query or os.path.isfile(workspace.root / query))):
        names = [name for name in finding.find(workspace, ".", "", query, call).names[:3] if len(name) < 100]
        if names:
            others = f" (also {', '.join(names[1:])})" if names[1:] else ""
            return f"The file {names[0]} exists{others}. Read it: {hint('inspect', 'read', path=names[0])}"
    return ""


def _instead(args: Search) -> str:
    fields = _paging.given(args)
    if (args.glob or args.path != ".") and len(args.query) < 200:
        anywhere = {key: value for key, value in fields.items() if key not in ("glob", "path", "offset")}
        return f"In all files: {hint('inspect', 'search', **anywhere)}"
    return f"By topic: {hint('inspect', 'semantic_search', query=clip(args.query))}"
