"""Recognises what a model writes in the place of code that it does not bother to repeat."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.features.syntax.parsed import COMMENTS, Parsed, code_in, is_docstring, outermost

if TYPE_CHECKING:
    from tree_sitter import Node

_COMMENT = re.compile(r"(?:#|//|/\*|\{/\*|<!--|--|;|\.\.\.|…|[\[(]\.\.\.).{0,100}")
_THING = (
    r"(?:code|file|class(?:es)?|functions?|methods?|contents?|implementation|imports?|logic|module|lines|tests|body"
    r"|dependencies|settings|entries|keys|rules|styles|sections?|fields|exports|properties|script|definitions)"
)
_SAME = (
    r"(?:(?:is |are |remains? |stays? )?"
    r"(?:unchanged|(?:the )?same as before|the same|as before|as is|omitted(?: for brevity)?))"
)
_WHICH = (
    r"(?:keep )?(?:the |your |all )?(?:rest of(?: the| your)?|existing|remaining|previous|original|other|unchanged)"
)
_STAND_IN = re.compile(rf"{_WHICH}(?: \w+)? {_THING}(?P<sure> {_SAME}| (?:goes )?here)?|(?:{_THING} )?{_SAME}")
_PLACEHOLDER = re.compile(
    r"pass|\.\.\.|raise NotImplementedError\b.*|(?:todo|unimplemented)!.*"
    r"|(?:throw |panic\().*(?i:not (?:yet )?implemented|unimplemented|todo).*"
)


def says_code_is_omitted(comment: str) -> bool:
    """The strict test, for text that is otherwise written as sent. Without dots, a comment must say so outright."""
    if not _COMMENT.fullmatch(comment.strip()):
        return False
    sentence = " ".join(re.findall(r"[a-z]+", comment.lower()))
    said = _STAND_IN.fullmatch(sentence)
    if not said:
        return False
    is_outright = said["sure"] or sentence.startswith("rest of") or re.match(rf"{_THING} ", sentence)
    return bool(is_outright) or "..." in comment or "…" in comment


def is_elision(line: str) -> bool:
    """Whether the line stands for lines that were left out."""
    line = line.strip()
    if not _COMMENT.fullmatch(line):
        return False
    content = line.strip("#/*{}<!->;[](), ")
    if content in ("...", "…") or re.match(r"(?:\.\.\.|…)\s", content):
        return True
    sentence = " ".join(re.findall(r"[a-z]+", line.lower()))
    return bool(
        _STAND_IN.fullmatch(sentence)
        or re.fullmatch(rf"same as above|no changes?(?: \w+){{0,2}}|rest of .*{_SAME}", sentence)
    )


def is_stub(parsed: Parsed, function: "Node") -> bool:
    """Whether a function has a body that does nothing."""
    body = function.child_by_field_name("body")
    if body is None or body.type not in ("block", "statement_block", "compound_statement", "constructor_body"):
        return False
    statements = code_in(body)
    if [each.type for each in statements] == ["statement_list"]:
        statements = code_in(statements[0])
    return all(is_docstring(each) or _PLACEHOLDER.fullmatch(parsed.of(each).rstrip(";")) for each in statements)


def promises_code(parsed: Parsed, function: "Node") -> bool:
    """Whether a stub says that code belongs in it, unlike a function that is meant to be empty."""
    comments = " ".join(parsed.of(each) for each in outermost(function, COMMENTS))
    is_announced = re.search(r"(?i)\b(?:todo|implement\w*|code here|logic here|goes here)\b", comments)
    return (
        bool(is_announced)
        or any(map(is_elision, parsed.of(function).split("\n")))
        or parsed.of(function).endswith("...")
    )
