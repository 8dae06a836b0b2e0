"""The words and the environment with which a command's process starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentic_workspace.spawn.environment import LOADER_PATHS
from agentic_workspace.spawn.layout import Confinement


def prepared(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], confinement: Confinement | None
) -> tuple[list[str], dict[str, str]]:
    """Library paths may name the workspace, so they are set only inside the sandbox, and not for the sandbox itself."""
    loaders = {name: os.environ[name] for name in LOADER_PATHS if name in os.environ}
    if not confinement:
        return list(argv), {**env, **loaders}
    setting = ["/usr/bin/env", *(f"{name}={value}" for name, value in loaders.items())] if loaders else []
    outer = {name: value for name, value in env.items() if name not in LOADER_PATHS}
    return confinement.wrap([*setting, *argv], cwd), outer | dict(confinement.env)
