"""What an editor sends, in the forms that a chat takes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from acp import schema

from agentic_workspace.base.texts.display import fenced
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Workspace


def message(prompt: Sequence[Any], workspace: Workspace) -> tuple[str, str]:
    """What the user typed, and what came with it. Only the first can be a command.

    Text on both sides of a mention is one message. Two texts in a row are not: CodeCompanion sends its rules and
    shared files in that way, and what the user typed last.
    """
    typed: list[str] = []
    attached = []
    for before, block in pairwise([None, *prompt]):
        if isinstance(block, schema.TextContentBlock):
            if isinstance(before, schema.TextContentBlock):
                attached.append("".join(typed))
                typed = []
            typed.append(block.text)
        elif isinstance(block, schema.ResourceContentBlock):
            typed.append(f" {_mention(block.uri)} ")
        elif isinstance(resource := getattr(block, "resource", None), schema.TextResourceContents):
            name = _path(resource.uri) or unquote(resource.uri)
            typed.append(f" `{name}` ")
            if workspace.is_secret(workspace.name_of(name) or Path(name).name):
                attached.append(f"The user attached {name}. It is a secret file, so its contents are not shown.")
            else:
                attached.append(f"The user attached {name}:\n{fenced(resource.text)}")
        else:
            raise Refusal("UNSUPPORTED", "Only text and files of text can be sent. Nothing was sent to the model.")
    return "".join(typed).strip(), "\n\n".join(attached)


def server_tables(servers: Sequence[Any], root: Path) -> dict[str, dict[str, Any]]:
    """As `[mcp_servers]` would have them. The editor may have our own server too, whose tools the chat has already."""
    tables: dict[str, dict[str, Any]] = {}
    for server in servers:
        name = re.sub(r"(?i)^(?=workspace|[-_]|$)", "x", re.sub(r"[^A-Za-z0-9_-]", "-", server.name))[:24]
        if isinstance(server, schema.McpServerStdio):
            if not re.search(
                "agentic[-_]workspace", " ".join([server.name, Path(server.command).name, *server.args[:3]])
            ):
                env = {each.name: each.value for each in server.env}
                tables[name] = {"command": server.command, "args": server.args, "env": env, "cwd": str(root)}
        elif isinstance(server, schema.HttpMcpServer):
            tables[name] = {"url": server.url, "headers": {each.name: each.value for each in server.headers}}
    return tables


def _mention(uri: str) -> str:
    """A linked file is read by the model's own tool, under its rules."""
    if not (path := _path(uri)):
        return f"<{uri}>"
    lines = re.fullmatch(r"L(\d+)(?:[:-]L?(\d+))?", urlsplit(uri).fragment)
    return f'@"{path}:{lines[1]}-{lines[2] or lines[1]}"' if lines else f'@"{path}"'


def _path(uri: str) -> str:
    parts = urlsplit(uri)
    return url2pathname(parts.path) if parts.scheme == "file" and parts.netloc in ("", "localhost") else ""
