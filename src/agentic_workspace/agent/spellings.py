"""The ways in which models spell a call's arguments. Each reader gives a value, or None, and where it ended."""

import ast
import json
import re
import warnings
from typing import Any

MAX_CHARS = 400_000
_PARAMETER = re.compile(
    r"\s*(?:<(?:｜DSML｜)?parameter(?:=| name=\")([\w-]+)\"?(?: string=\"\w+\")?>\n?(.*?)\n?</(?:｜DSML｜)?parameter>"
    r"|<arg_key>([\w-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.S,
)
_CLOSER = re.compile(r"\s*</(?:function|(?:｜DSML｜)?invoke|tool_call)>")
_STRUCTURE = re.compile(
    r"(?P<opener><function=|<(?:｜DSML｜)?invoke name=|<tool_call>)"
    r"|^<(?:｜DSML｜)?parameter(?:=| name=\")[\w-]+[\">]|<arg_key>|</(?:function|(?:｜DSML｜)?invoke)>\s*</\S*call",
    re.M,
)
_GEMMA = re.compile(r'<\|"\|>(.*?)<\|"\|>|<escape>(.*?)<escape>|([\w-]+)(?=\s*:)|"(?:\\.|[^"\\])*"|[\w.+-]+|\S', re.S)
_BRACKETS = re.compile(r'"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|[(){}\[\]"\']', re.S)


def holds_next_markup(argument: Any) -> bool:
    """Whether a value has run on into the markup after it, as it does when its closing tag is left out."""
    if isinstance(argument, dict | list):
        return any(map(holds_next_markup, argument.values() if isinstance(argument, dict) else argument))
    first = _STRUCTURE.search(argument) if isinstance(argument, str) else None
    return bool(first and not first["opener"])


def parameters(text: str, start: int) -> tuple[Any, int]:
    """A tag for each, or else JSON between the call's own tags."""
    found, position = {}, start
    while parameter := _PARAMETER.match(text, position):
        found[parameter[1] or parameter[3]] = parameter[2] if parameter[1] else parameter[4]
        position = parameter.end()
    if _CLOSER.match(text, position):
        return None if holds_next_markup(found) else found, position
    return value(text, len(text) - len(text[position:].lstrip()))


def gemma(text: str, start: int) -> tuple[Any, int]:
    """JSON with bare keys, and a token on each side of a string, in which nothing is escaped."""
    pieces, depth = [], 0
    for piece in _GEMMA.finditer(text, start, MAX_CHARS):
        if piece[0] == "<":
            break  # A string is never closed.
        pieces.append(json.dumps(piece[piece.lastindex]) if piece.lastindex else piece[0])
        depth += (piece[0] in ("{", "[")) - (piece[0] in ("}", "]"))
        if depth <= 0:
            return value("".join(pieces), 0)[0], piece.end()
    return None, start


def value(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        node, end = _expression(text, start, "")
    return _literal(node), end


def keywords(text: str, start: int) -> tuple[Any, int]:
    node, end = _expression(text, start, "call")
    if not isinstance(node, ast.Call) or len(node.args) > 1:
        return None, end
    values = {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    leading = _literal(node.args[0]) if node.args else {}
    if leading is None or None in values:
        return None, end
    return (leading if isinstance(leading, dict) else {"action": leading}) | values, end


def _expression(text: str, start: int, prefix: str) -> tuple[ast.expr | None, int]:
    """Parses from the bracket at `start` to its partner. Nothing is ever evaluated."""
    depth = 0
    for piece in _BRACKETS.finditer(text, start, MAX_CHARS):
        if piece[0] in ("'", '"'):
            break
        depth += (piece[0] in ("(", "{", "[")) - (piece[0] in (")", "}", "]"))
        if depth <= 0:
            try:
                with warnings.catch_warnings(action="ignore"):
                    return ast.parse(prefix + text[start : piece.end()], mode="eval").body, piece.end()
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                break
    return None, start


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        words = {"true": True, "false": False, "null": None}
        return ast.Constant(words[node.id]) if node.id in words else node


def _literal(node: ast.expr | None) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(_JsonWords().visit(node)))) if node else None
    except (ValueError, TypeError, RecursionError):
        return None
