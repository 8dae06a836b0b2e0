from agentic_workspace.actions.calls import Call, Form, Scope, Toolbox
from agentic_workspace.actions.declare import Action, Aliases, Args, ImpliesStep, Step, Tool, Unpublished, Verbatim
from agentic_workspace.actions.effects import Effect, Kind, Restriction, digest_of
from agentic_workspace.actions.results import Artifact, Reply, Result

__all__ = [
    "Action",
    "Aliases",
    "Args",
    "Artifact",
    "Call",
    "Effect",
    "Form",
    "ImpliesStep",
    "Kind",
    "Reply",
    "Restriction",
    "Result",
    "Scope",
    "Step",
    "Tool",
    "Toolbox",
    "Unpublished",
    "Verbatim",
    "digest_of",
]
