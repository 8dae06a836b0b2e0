"""Fields that several inspect actions share."""

from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases

_PATH = Aliases(
    *("file", "file_path", "filename", "target_file", "absolute_path", "relative_path", "uri"),
    *("directory", "dir", "dir_path", "folder", "target_directory", "root", "cwd", "paths"),
)
File = Annotated[str, _PATH, Field(description="The file.")]
Within = Annotated[str, _PATH, Field(description="Where to look; the whole project when omitted.")]
Glob = Annotated[
    str,
    Aliases("include", "file_pattern", "include_pattern", "glob_pattern", "file_glob", "files"),
    Field(max_length=500, description="Only these files, such as *.py, src/**/*.{js,ts} or !tests."),
]
Offset = Annotated[int, Aliases("skip"), Field(ge=0, description="How many results to skip.")]
Limit = Annotated[
    int, Aliases("max_results", "head_limit", "max", "top_k", "count"), Field(ge=1, description="Results on a page.")
]
