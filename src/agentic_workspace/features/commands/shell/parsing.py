"""Reads a bash line into the simple commands in it.

The grammar groups lists and pipes wrongly around redirects, so only the order of its nodes is relied on. Where it is
known to read a text otherwise than bash does, the line is marked as in doubt.
"""

import os
import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import words
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.features.syntax.languages import parser

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 200
MAX_PARTS = 500
MAX_SCRIPT_DEPTH = 4
COMPOUND = "{"
"""The name of a part that stands for a loop, a condition or a group."""
_FLAT = ("program", "list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect")
_COMPOUND = re.compile(r"\w*(?:for|while|if|case|compound)_statement|subshell|function_definition|test_command")
_REDIRECTS = ("file_redirect", "herestring_redirect")
_INERT = ("raw_string", "ansi_c_string", "comment")
_LITERAL = ("command_name", "word", "number", "raw_string", "string", "string_content", "concatenation", '"', "$")
_RUNS = re.compile(rb"(?<!\\)(?:\\\\)*(?:`|\$\()")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")
_UNQUOTED_DOCUMENT = re.compile(rb"(?ms)<<-? *(\w+)\b.*?^\t*\1$")
_TERM = rb"(?:[^()`$\n]|\$(?!\())"
_ARITHMETIC = re.compile(rb"\$\(\((?:%b|\((?:%b|\(%b*\))*\))*\)\)" % (_TERM, _TERM, _TERM))
_FILLED_IN = "${_filled_in}"
_TILDE = re.compile(r"""(?:[^'"]*[=:])?~""")
# Models write a commit's message this way. Its value is known without running anything.
_QUOTED_DOCUMENT = re.compile(r"""\"\$\(cat << ?(['"])(\w+)\1\n((?:(?!\2\n).*\n)*)\2\n\s*\)\"""")


@dataclass
class Part:
    """One simple command. A word whose value only bash can know ends in `UNKNOWN`."""

    words: list[str]
    at: int
    """Where its name starts, in bytes. It is -1 for a part of a script that is an argument, as in `bash -c`."""
    segment: int
    is_nested: bool
    assigns: list[tuple[str, str]] = field(default_factory=list)
    files: list[tuple[str, str]] = field(default_factory=list)
    """Each redirect's operator and file."""
    feeds: bool = False
    is_fed: bool = False
    end: int = 0

    @property
    def name(self) -> str:
        return self.words[0] if self.words else ""


@dataclass
class Segment:
    """A pipeline at the top of the line."""

    start: int
    end: int
    after: str
    """The operator before it."""


class Line:
    def __init__(self, text: str, script_depth: int = 0) -> None:
        self.source = text.encode()
        self.parts: list[Part] = []
        self.segments = [Segment(0, len(self.source), ";")]
        self.functions: set[str] = set()
        self.doubt = ""
        """What cannot be judged, if anything."""
        self.can_split = True
        self.background_jobs = 0
        self._last: Part | None = None
        self._piping = False
        readable = _UNQUOTED_DOCUMENT.sub(_without_arithmetic, self.source) if b"$((" in self.source else self.source
        root = parser("bash").parse(readable).root_node
        self.is_broken = root.has_error
        self._walk(root, 0, is_nested=False)
        self.segments = [each for number, each in enumerate(self.segments) if self.within(number)]
        self.words = self._only_command(root) if readable == self.source else []
        """The words of a line that is one simple command, without assignments or redirects. Otherwise empty."""
        self.expands = any(UNKNOWN in word for word in self.words) or _has_wildcard_or_tilde(root)
        """Whether bash would replace any of `words`."""
        self.parts = [each for part in self.parts for each in (part, *self._scripts_of(part, script_depth))]

    @property
    def leaves_a_job(self) -> bool:
        """Whether it starts something with `&`, and neither waits for it nor ends it."""
        return bool(self.background_jobs) and not any(part.name in ("wait", "kill", "pkill") for part in self.parts)

    def within(self, segment: int) -> list[Part]:
        return [part for part in self.parts if part.segment == segment]

    def _only_command(self, root: "Node") -> list[str]:
        statements = [child for child in root.children if child.type not in ("comment", ";")]
        if self.is_broken or self.doubt or len(self.parts) != 1 or [each.type for each in statements] != ["command"]:
            return []
        has_redirect = any(child.type.endswith("_redirect") for child in statements[0].children)
        return [] if has_redirect or self.parts[0].assigns else list(self.parts[0].words)

    def _scripts_of(self, part: Part, depth: int) -> list[Part]:
        """The parts of each script that `part` hands to a shell. In its own words, that script becomes empty."""
        found = []
        for command in list(wrappers.unwrapped(part.words)) if part.words and depth < MAX_SCRIPT_DEPTH else ():
            at = wrappers.script_index(command)
            if at is None or (text := command[at].removesuffix(UNKNOWN)) not in part.words:
                continue
            is_filled_in = text != command[at]
            if is_filled_in and wrappers.PLACEHOLDER not in text:
                continue
            script = Line(text.replace(wrappers.PLACEHOLDER, _FILLED_IN) if is_filled_in else text, depth + 1)
            part.words[part.words.index(text)] = ""
            self.doubt = self.doubt or (clip(text, 40) if script.is_broken else script.doubt)
            self.functions |= script.functions
            self.background_jobs += script.background_jobs
            for inner in script.parts:
                inner.words = [word.rstrip(UNKNOWN) + UNKNOWN if _FILLED_IN in word else word for word in inner.words]
                found.append(replace(inner, at=-1, segment=part.segment, is_nested=True))
        return found

    def _walk(self, node: "Node", depth: int, is_nested: bool) -> None:
        if depth > MAX_DEPTH or len(self.parts) > MAX_PARTS:
            limits = f"{MAX_PARTS} commands, nested or chained {MAX_DEPTH} deep"
            raise Refusal("TOO_LARGE", f"A line may have {limits}. Put the script in a file.")
        kind, part, children = node.type, None, node.children
        if kind == "string" and _QUOTED_DOCUMENT.fullmatch(_text(node)):
            return
        if kind == "&" and node.parent and node.parent.type != "binary_expression":
            self.background_jobs += 1
        if kind in ("command", "declaration_command", "unset_command"):
            part = self._command(node, is_nested)
        elif kind == "variable_assignment" and node.parent and "command" not in node.parent.type.split("_")[-1]:
            part = self._add([], node, is_nested)
            part.assigns.append(_assignment(node))
        elif _COMPOUND.fullmatch(kind):
            part = self._add([COMPOUND], node, is_nested)
            self.functions |= {_text(name) for name in node.children_by_field_name("name")}
        elif kind == "redirected_statement" and not node.child_by_field_name("body"):
            self._last = self._add([], node, is_nested)
        elif kind in (*_REDIRECTS, "heredoc_redirect"):
            part = self._redirect(node) if kind == "file_redirect" else self._last if kind in _REDIRECTS else None
            self._mind_arguments(node)
        elif kind in ("|", "|&") and self._last and node.parent and node.parent.type == "pipeline":
            self._last.feeds = self._piping = True
        elif kind in ("&&", "||", ";", "&") and not is_nested:
            self._separate(node, kind)
        self._mind_unparsed(node)
        last = self._last
        for before, child in zip([None, *children], children, strict=False):
            if kind == "program" and before and before.is_named and child.is_named:
                self._cut(before.end_byte, child.start_byte, ";")
            self._walk(child, depth + 1, is_nested or kind not in _FLAT)
        if kind in ("command_substitution", "process_substitution"):
            self._last = last
        self._last = part or self._last

    def _add(self, found: list[str], node: "Node", is_nested: bool) -> Part:
        self._last = Part(found, node.start_byte, len(self.segments) - 1, is_nested, is_fed=self._piping)
        self._piping = False
        self.parts.append(self._last)
        return self._last

    def _command(self, node: "Node", is_nested: bool) -> Part:
        assigned = [child for child in node.children if child.type == "variable_assignment"]
        named = [child for child in node.children if child not in assigned and not child.type.endswith("_redirect")]
        for before, after in pairwise(named):
            gap = self.source[before.end_byte : after.start_byte].replace(b"\\\n", b"")
            if not gap or b"\n" in gap or _text(after).startswith("\n"):
                self.doubt = f"the break after {clip(_text(before), 40)}"
        part = self._add([_value(each) for each in named], named[0] if named else node, is_nested)
        part.assigns = [_assignment(each) for each in assigned]
        part.end = node.end_byte
        return part

    def _redirect(self, node: "Node") -> Part | None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        target = "".join(map(_value, node.children_by_field_name("destination")[:1]))
        is_stream = target in ("/dev/null", "/dev/stderr", "") or (
            "&" in operator[1:] and re.fullmatch(r"\d|-", target)
        )
        if self._last and not is_stream:
            self._last.files.append((operator, target))
        return self._last

    def _mind_arguments(self, node: "Node") -> None:
        """The grammar gives a redirect the words that follow it, and bash gives them to the command."""
        later = [*node.children_by_field_name("destination")[1:], *node.children_by_field_name("argument")]
        if self._last:
            self._last.words += map(_value, later)

    def _mind_unparsed(self, node: "Node") -> None:
        if node.type == "heredoc_body":
            start = next((each for each in (node.parent or node).children if each.type == "heredoc_start"), node)
            if re.search(r"""['"\\]""", _text(start)):
                return
            parsed = [each for each in node.children if each.type != "heredoc_content"]
            ends = [node.start_byte, *(at for each in parsed for at in each.byte_range), node.end_byte]
            if any(_RUNS.search(self.source[start:end]) for start, end in zip(ends[::2], ends[1::2], strict=True)):
                self.doubt = "the backticks in a here-document, which bash runs unless its marker is quoted (<<'END')"
        elif node.is_named and not node.children and node.type not in _INERT and _RUNS.search(node.text or b""):
            self.doubt = clip(_text(node), 40)

    def _separate(self, node: "Node", operator: str) -> None:
        above = node.parent
        while above and above.type != "heredoc_redirect":
            above = above.parent
        # A here-document's text comes after the rest of its line, and a background job must share its shell.
        self.can_split &= not above and operator != "&"
        self._cut(node.start_byte, node.end_byte, operator)

    def _cut(self, end: int, start: int, operator: str) -> None:
        if self.parts and self.parts[-1].segment == len(self.segments) - 1:
            self.segments[-1].end = end
            self.segments.append(Segment(start, len(self.source), operator))


def _text(node: "Node") -> str:
    return (node.text or b"").decode()


def _without_arithmetic(document: re.Match[bytes]) -> bytes:
    """The grammar misreads `$((1+1))` in a here-document, so it is shown a variable of the same length instead."""
    return _ARITHMETIC.sub(lambda found: b"$" + b"_" * (len(found[0]) - 1), document[0])


def _has_wildcard_or_tilde(root: "Node") -> bool:
    arguments = [_text(child) for command in root.children if command.type == "command" for child in command.children]
    return any(_TILDE.match(text) or words.has_wildcard(text) for text in arguments)


def _assignment(node: "Node") -> tuple[str, str]:
    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    return _text(name or node), _value(value) if value else ""


def _value(node: "Node") -> str:
    text = _text(node)
    if not node.is_named or node.type == "variable_name":
        return text
    if document := _QUOTED_DOCUMENT.fullmatch(text):
        return document[3].rstrip("\n")
    pieces = [node]
    for piece in pieces:
        if piece.type not in _LITERAL:
            return text + UNKNOWN
        pieces += piece.children
    found = words.tokens(text, windows=False)
    if len(found) != 1 or _BRACES.search(re.sub(r"""'[^']*'|"[^"]*\"""", "", text)):
        return text + UNKNOWN
    return os.path.expanduser(found[0].text) if text.startswith("~") else found[0].text
