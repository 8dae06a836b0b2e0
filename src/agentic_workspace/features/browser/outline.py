"""Playwright's accessibility snapshot, cut down to what a small model needs: text, and a reference for each control."""

from collections.abc import Iterator
from typing import Any

from agentic_workspace.base.texts.words import clip

Node = dict[str, Any]
FIELDS = {"textbox", "searchbox", "combobox", "spinbutton", "slider", "listbox"}
CONTROLS = FIELDS | {"link", "button", "checkbox", "radio", "switch", "tab", "option", "treeitem", "menuitem"}
CONTROLS |= {"menuitemcheckbox", "menuitemradio"}
MAX_TEXT_CHARS = 1000
MAX_OPTIONS = 15
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "invalid")
_REGIONS = {"navigation", "dialog", "alertdialog", "alert", "form", "iframe", "table", "menu", "tablist", "status"}
_INLINE = {"code", "strong", "emphasis", "superscript", "subscript", "time", "mark", "deletion", "insertion", "text"}
_RUNNING = {"paragraph", "listitem", "heading", "term", "definition", "caption", "cell", "columnheader", "rowheader"}


def is_control(node: Node) -> bool:
    return "ref" in node and (node["role"] in CONTROLS or node.get("cursor") == "pointer")


def nodes(tree: list[Any]) -> Iterator[Node]:
    waiting = list(reversed(tree))
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += reversed(node.get("children", ()))


def name_of(node: Node) -> str:
    if own := node.get("name") or node.get("placeholder"):
        return str(own)
    return "" if node["role"] in FIELDS else " ".join(_words(node))


def describe(node: Node) -> str:
    role = "clickable" if node["role"] == "generic" else node["role"]
    parts = [node.get("ref", ""), role, (name := name_of(node)) and f'"{clip(name, 100)}"']
    parts += [state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)]
    if node["role"] in FIELDS and node.get("text"):
        parts.append(f'= "{clip(str(node["text"]), 200)}"')
    if options := [each for each in nodes(node.get("children", [])) if each["role"] == "option" and "ref" not in each]:
        names = [clip(name_of(each), 40) + (" (selected)" if each.get("selected") else "") for each in options]
        parts.append(f"options: {', '.join(names[:MAX_OPTIONS])}{', …' if len(names) > MAX_OPTIONS else ''}")
    return f"[{' '.join(filter(None, parts))}]"


def lines(tree: list[Any], depth: int = 0) -> Iterator[str]:
    """Wrappers that mean nothing are dropped, and running text keeps its links on its own line."""
    indent = " " * min(depth, 6)
    for node in tree:
        if isinstance(node, str):
            yield indent + clip(node, MAX_TEXT_CHARS)
        elif _is_one_line(node):
            mark = (
                "#" * node.get("level", 1) + " "
                if node["role"] == "heading"
                else ("- " if node["role"] == "listitem" else "")
            )
            if text := _inline(node):
                yield indent + mark + text
        else:
            region = node["role"] in _REGIONS
            if is_control(node):
                yield indent + describe(node | {"children": []})
            elif region:
                name = node.get("name") and f' "{clip(node["name"])}"'
                yield f"{indent}{node['role']}{name or ''}:"
            yield from lines(_children(node), depth + region)


def _children(node: Node) -> list[Any]:
    return list(node.get("children") or filter(None, [node.get("text")]))


def _is_one_line(node: Node) -> bool:
    children = node.get("children", ())
    if is_control(node):
        return not _holds_controls(node)
    if node["role"] in _REGIONS:
        return False
    simple = all(isinstance(child, str) or child["role"] in _INLINE | CONTROLS for child in children)
    flat = node["role"] in _RUNNING | {"row"} and all(
        each["role"] not in ("list", *_REGIONS) for each in nodes(list(children))
    )
    return (simple or flat) and len(children) <= 40


def _holds_controls(node: Node) -> bool:
    return any("ref" in each and each["role"] in CONTROLS for each in nodes(node.get("children", [])))


def _inline(node: Node | str) -> str:
    if isinstance(node, str):
        return clip(node, MAX_TEXT_CHARS)
    if (is_control(node) or node["role"] in CONTROLS) and not _holds_controls(node):
        return describe(node)
    if node["role"] == "img":
        return f"(image: {clip(node['name'])})" if node.get("name") else ""
    parts = [_inline(child) for child in _children(node)] or [clip(node.get("name", ""), MAX_TEXT_CHARS)]
    return " | ".join(parts) if node["role"] == "row" else " ".join(filter(None, parts))


def _words(node: Node) -> Iterator[str]:
    for child in _children(node):
        yield from [child] if isinstance(child, str) else [child["name"]] if child.get("name") else _words(child)
