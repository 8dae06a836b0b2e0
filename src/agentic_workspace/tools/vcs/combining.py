from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.vcs import Ref, Word, opened, tool
from agentic_workspace.tools.vcs.changing import Message

if TYPE_CHECKING:
    from agentic_workspace.features.git.combining import Verb


class Combine(Args):
    ref: Annotated[Ref, Aliases("onto")] = Field("", description="A branch or commit; or continue, or abort.")
    abort: bool = Field(False, description="The same as a ref of abort.")
    go_on: Annotated[bool, Aliases("continue")] = Field(False, description="The same as a ref of continue.")


class Tag(Args):
    ref: Annotated[Ref, Aliases("tag")] = Field("", description="The tag's name. Without one, the tags are listed.")
    message: Message = Field("", description="Makes it an annotated tag.")
    base: Word = Field("", description="What to tag; HEAD when omitted.")
    delete: bool = Field(False, description="Delete the tag.")


def _declare(verb: "Verb", help: str) -> None:
    def act(args: Combine, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
        from agentic_workspace.features.git import combining, effects

        repo = opened(workspace, settings, call)
        ref = "--abort" if args.abort else "--continue" if args.go_on else args.ref
        return effects.gated(repo, store, combining.combine, verb, ref)

    help += " After conflicts, ref is continue or abort."
    tool.action(verb.replace("-", "_"), help, {"ref": "feature"}, aliases=(f"git_{verb}",), gated=True)(act)


_declare("merge", "Merge ref into this branch.")
_declare("rebase", "Move this branch's own commits onto ref.")
_declare("cherry-pick", "Copy the commit ref to this branch.")
_declare("revert", "Make a commit that takes the commit ref back.")


@tool.action("tag", "List the tags or, with ref, make one.", {"ref": "v1.0"}, aliases=("tags", "git_tag"), gated=True)
def tag(args: Tag, workspace: Workspace, settings: Settings, call: Call, store: Store) -> Effect | Result:
    from agentic_workspace.features.git import effects, tags

    repo = opened(workspace, settings, call)
    if args.delete:
        return effects.gated(repo, store, tags.delete, args.ref)
    if not args.ref:
        return tags.listing(repo)
    return effects.gated(repo, store, tags.create, args.ref, args.base, args.message)
