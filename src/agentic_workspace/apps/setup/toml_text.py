"""Changes one table of a TOML file, with the same calls as `jsonc`.

tomlkit counts a comment as part of the table above it, so adding or removing a table through it would move or
drop the comment that introduces the next one. Whole tables are therefore added and removed as lines. The caller
checks the result by parsing it.
"""

import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

loads = tomllib.loads


def put(text: str, path: Sequence[str], value: object) -> str:
    import tomlkit

    if len(path) == 2 and isinstance(value, dict):
        text = remove(text, path)
        table = f"[{'.'.join(path)}]\n" + tomlkit.dumps({key: _inline(each) for key, each in value.items()})
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        longer = text + (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n")
        with suppress(ValueError):  # An inline table cannot be extended by a header.
            loads(longer)
            return longer
    return _through_tomlkit(text, path, lambda table: table.update({path[-1]: _inline(value)}))


def remove(text: str, path: Sequence[str]) -> str:
    section, name = path
    header = re.compile(rf"""\s*\[\s*["']?{re.escape(section)}["']?\s*\.\s*["']?{re.escape(name)}["']?\s*[.\]]""")
    kept: list[str] = []
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if line.lstrip().startswith("[") and (inside := bool(header.match(line))) and kept and kept[-1].isspace():
            kept.pop()
        if not inside or line.isspace() or line.lstrip().startswith("#"):
            kept.append(line)
    text = "".join(kept)
    return _through_tomlkit(text, path, lambda table: table.pop(name)) if name in loads(text).get(section, ()) else text


def _through_tomlkit(text: str, path: Sequence[str], change: Callable[[Any], object]) -> str:
    import tomlkit

    table: Any = (document := tomlkit.parse(text))
    for name in path[:-1]:
        table = table[name]
    change(table)
    return re.sub(r"\r?\n", "\r\n", document.as_string()) if "\r\n" in text else document.as_string()


def _inline(value: object) -> object:
    import tomlkit

    if not isinstance(value, dict):
        return value
    (table := tomlkit.inline_table()).update({key: _inline(each) for key, each in value.items()})
    return table
