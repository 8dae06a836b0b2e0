"""Reads a configuration file as a tree of keys, each with its place in the text."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax.languages import extension_of

_CSS_TOKEN = re.compile(r"""(?s)/\*.*?\*/|"[^"\n]*"|'[^'\n]*'|\([^()]*\)|#\{[^}]*\}|[{};]|[^\s{};"'(/#]+|\S""")
_MAX_VALUE_LINES = 500


@dataclass(eq=False)
class Key:
    name: str
    top: int
    """Where the comments above it start."""
    start: int
    head_end: int
    """Where it ends without its children."""
    end: int
    is_group: bool = False
    """It is a section or a rule, which cannot be inside another."""
    children: list["Key"] = field(default_factory=list)

    def descendants(self) -> Iterator["Key"]:
        for child in self.children:
            yield child
            yield from child.descendants()


Reader = Callable[[str], Key]


def reader_for(name: str) -> Reader | None:
    base, extension = name.rpartition("/")[2], extension_of(name)
    if re.search(r"(?:requirements|constraints)[^/]*(?:/[^/]*)?\.(?:txt|in)$", name):
        return requirements
    if base.endswith("ignore") or base in (".gitattributes", "MANIFEST.in", "CODEOWNERS"):
        return patterns
    if extension in ("ini", "cfg", "env", "properties", "editorconfig", "flake8", "npmrc") or base.startswith(".env"):
        return ini
    return {"toml": toml, "yaml": yaml, "yml": yaml, "css": css, "scss": css, "less": css}.get(extension)


def package_of(requirement: str) -> str:
    """The name in `Flask_Login[extra]>=1.0` or `actions/checkout@v4`. Text without a version is returned whole."""
    match = re.fullmatch(r"([A-Za-z][\w./-]*)(?:\[[\w, -]*\])?\s*(?:[<>=!~@].*?)?(\s*;.*)?", requirement.strip())
    return re.sub(r"[-_.]+", "-", match[1]).lower() + (match[2] or "").strip() if match else requirement.strip()


def requirements(text: str) -> Key:
    return _by_indent(text, lambda line: package_of(re.split(r"\s#| \\$", line)[0]))


def patterns(text: str) -> Key:
    return _by_indent(text, str.strip)


def ini(text: str) -> Key:
    def name_of(line: str) -> str:
        if line.startswith("[") or re.search(r"\w[<>~!=]=", line.partition(" = ")[0]):
            return package_of(line)
        return re.split(r"[=:]", line.strip().removeprefix("export "))[0].strip()

    return _by_indent(text, name_of, has_sections=True)


def toml(text: str) -> Key:
    def name_of(line: str) -> str:
        return (
            line.partition("#")[0].strip() if line.lstrip().startswith("[") else line.partition("=")[0].strip(" \t\"'")
        )

    root = _by_indent(text, name_of, has_sections=True, extent=_toml_extent, nests=False)
    for table in (each for each in root.children if each.name.startswith("[[") and each.children):
        table.name += text[table.children[0].start : table.children[0].end]  # Such tables share their header.
    return root


def yaml(text: str) -> Key:
    def name_of(line: str) -> str:
        key, _, value = (re.split(r"\s#", line.strip())[0] + " ").partition(": ")
        key, value = key.strip(), value.strip()
        if not key.startswith("-"):
            return key.strip("\"'")
        return f"{key}: {package_of(value)}" if value else "- " + package_of(key[1:].strip(" \"'"))

    return _by_indent(text, name_of, extent=_yaml_extent, has_lists=True)


def css(text: str) -> Key:
    stack = [Key("", 0, 0, 0, len(text))]
    top = start = None
    end = 0
    for token in _CSS_TOKEN.finditer(text + "}"):
        if token[0].startswith("/*"):
            is_own_line = not text[text.rfind("\n", 0, token.start()) + 1 : token.start()].strip()
            top = token.start() if top is None and is_own_line else top
            continue
        if token[0] not in "{};":
            start, end = token.start() if start is None else start, token.end()
            continue
        if start is not None:
            end = end if token[0] == "}" else token.end()
            said = " ".join(text[start:end].rstrip("{;").split())
            name = said if token[0] == "{" or said.startswith("@") else said.partition(":")[0].strip()
            key = Key(name, start if top is None else top, start, end, end, is_group=token[0] == "{" or said[0] == "@")
            stack[-1].children.append(key)
            if token[0] == "{":
                stack.append(key)
        if token[0] == "}" and stack[1:]:
            stack.pop().end = min(token.end(), len(text))
        top = start = None
    return stack[0]


def _toml_extent(lines: list[str], at: int) -> int:
    """A value goes on until it parses."""
    if not re.search(r"""=\s*(?:\[|\{|\"\"\"|''')""", lines[at]):
        return 1
    for size in range(1, min(_MAX_VALUE_LINES, len(lines) - at) + 1):
        if re.search(r"""[\]}"']\s*(?:#.*)?$""", lines[at + size - 1]):
            try:
                tomllib.loads("\n".join(lines[at : at + size]))
            except tomllib.TOMLDecodeError:
                continue
            return size
    return 1


def _yaml_extent(lines: list[str], at: int) -> int:
    """A block of text belongs to its key, whatever it looks like."""
    if not re.search(r"[:-]\s+[|>][-+]?\s*$", lines[at]):
        return 1
    depth, size = len(lines[at]) - len(lines[at].lstrip(" -")), 1
    for number in range(at + 1, len(lines)):
        if lines[number].strip() and len(indent_of(lines[number])) <= depth:
            break
        size = number - at + 1 if lines[number].strip() else size
    return size


def _by_indent(
    text: str,
    name_of: Callable[[str], str],
    *,
    has_sections: bool = False,
    has_lists: bool = False,
    nests: bool = True,
    extent: Callable[[list[str], int], int] = lambda lines, at: 1,
) -> Key:
    lines = text.split("\n")
    stack = [(-2, Key("", 0, 0, 0, len(text)))]
    top: int | None = None
    at = offset = 0
    while at < len(lines):
        line, size = lines[at], 1
        start = offset + len(indent_of(line))
        if not line.strip() or line.strip() == "---":
            top = None
        elif line.lstrip().startswith(("#", ";") if has_sections else "#"):
            top = start if top is None else top
        else:
            size = extent(lines, at)
            end = offset + len("\n".join(lines[at : at + size]).rstrip())
            is_section = has_sections and line.lstrip().startswith("[")
            # In YAML the items of a list may stand at the indentation of their key.
            depth = 2 * len(indent_of(line)) + (has_lists and line.lstrip().startswith("-")) if nests else 0
            depth = -1 if is_section else depth
            while stack[-1][0] >= depth:
                stack.pop()
            key = Key(name_of(line), start if top is None else top, start, end, end, is_section)
            stack[-1][1].children.append(key)
            for _, above in stack[1:]:
                above.end = end
            stack.append((depth, key))
            top = None
        offset += sum(len(each) + 1 for each in lines[at : at + size])
        at += size
    return stack[0][1]
