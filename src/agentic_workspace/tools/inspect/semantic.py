from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.search.request import Ranked
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import _paging, _work, tool
from agentic_workspace.tools.inspect._fields import Glob, Limit, Offset, Within

MAX_FILES = 30


class SemanticSearch(Args):
    query: Annotated[str, Aliases("question", "topic", "text", "q", "search")] = Field(
        max_length=2000, description="What the code does, in a few words."
    )
    path: Within = "."
    glob: Glob = ""
    offset: Offset = 0
    limit: Limit = 6


@tool.action(
    "semantic_search",
    "Rank files by the words of a topic, and show the best lines of each.",
    {"query": "where the main function is"},
    aliases=("codebase_search", "semantic", "ranked_search", "find_code"),
)
def semantic_search(args: SemanticSearch, workspace: Workspace, call: Call) -> Result:
    from agentic_workspace.base.texts.ranking import terms

    exactly = f"For exact text: {hint('inspect', 'search', query=clip(args.query))}"
    if not terms(args.query):
        raise Refusal("INVALID_INPUT", f"The query has no word to rank by. {exactly}")
    asked = _work.request(workspace, args.path, args.glob, args.query, call)
    asked = asked._replace(offset=args.offset, limit=min(args.limit, MAX_FILES))
    ranked: Ranked = _work.run("semantic:search", asked, call, home.cache_dir(), pool="index")
    _paging.check_offset(args.offset, ranked.total)
    shown = fitting.first_lines(
        ("\n".join([visible_line(name), *lines]) for name, lines in ranked.matches), asked.budget
    )
    if ranked.building:
        workspace.notes.append(f"The index is still being built ({ranked.building} files). Ask again for more.")
    if ranked.left_out:
        workspace.notes.append(f"The index is full: {count(ranked.left_out, 'file')} deep in the tree are not in it.")
    data = {"paths": [match.name for match in ranked.matches[: len(shown)]], "complete": not ranked.building}
    if not shown:
        return Result(f"No file has the words of {clip(args.query)}. Try other words.", data=data)
    more = _paging.onward("semantic_search", args, args.offset + len(shown), ranked.total)
    return Result("The closest files, best first:", "\n".join(shown), more, data=data)
