"""Renames a definition and its uses by syntax alone. What syntax leaves unclear is refused or listed, never guessed."""

import posixpath
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import collisions, members, modules, python_uses
from agentic_workspace.features.refactoring.project import (
    Edits,
    Index,
    Project,
    Refactoring,
    by_urgency,
    family_of,
    is_top_level,
    occurrences,
    owner_of,
    split_title,
)
from agentic_workspace.features.refactoring.python_uses import PythonUses
from agentic_workspace.features.refactoring.scopes import Word
from agentic_workspace.features.refactoring.script_uses import EXPORTS, ScriptUses

if TYPE_CHECKING:
    from tree_sitter import Node


class Symbol(NamedTuple):
    file: str
    owner: str
    """Its class, or the function that it is local to. Empty at the top level."""
    word: str
    is_local: bool = False

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.word}".lstrip(".")


class Renaming(NamedTuple):
    edits: Edits
    leftovers: list[str]
    moves: dict[str, str]


def rename_symbol(project: Project, old: str, new: str, file: str = "") -> Refactoring:
    """`old` is a name such as `total` or `Cart.total`. `file` says which is meant if several files define one."""
    index = Index(project)
    symbol, new = find(index, old, file), split_title(new)[1]
    renaming = planned(index, symbol, new)
    texts = index.applied(renaming.edits)
    texts = {renaming.moves.get(name, name): text for name, text in texts.items()}
    if family_of(symbol.file) in ("python", "javascript"):
        _confirm(index.after(texts), symbol._replace(word=new), symbol.word, renaming.edits)
    places = f"{count(sum(map(len, renaming.edits.values())), 'place')} in {count(len(texts), 'file')}"
    evidence = f"{symbol.title} is now {new} wherever the parser found it ({places}), with no syntax error."
    return Refactoring(texts, evidence, renaming.moves, renaming.leftovers)


def find(index: Index, title: str, within: str = "") -> Symbol:
    owner, word = split_title(title)
    names = [name for name in index.mentioning(word) if family_of(name)] if word else []
    found = [symbol for name in names for symbol in _symbols(index, name, word)]
    found = [
        each for each in found if owner in ("", each.owner) or (not each.owner and f"/{owner}." in f"/{each.file}")
    ]
    found = [each for each in found if f"{each.file}/".startswith(f"{within}/")] or found
    for is_preferred in (
        lambda each: not each.is_local,
        lambda each: not each.file.endswith((".pyi", ".d.ts", ".h", ".hpp")),
    ):
        found = list(filter(is_preferred, found)) or found
    if not found:
        raise Refusal("NOT_FOUND", f"No definition of {clip(title)} was found.")
    if found[1:]:
        listed = some((f"{each.title} in {each.file}" for each in found), 6)
        raise Refusal(
            "AMBIGUOUS_MATCH", f"{clip(title)} has {len(found)} definitions: {listed}. Say which one is meant."
        )
    return found[0]


def planned(index: Index, symbol: Symbol, new: str) -> Renaming:
    collisions.check_name(symbol.file, new, is_member=bool(symbol.owner) and not symbol.is_local)
    if new == symbol.word:
        raise Refusal("INVALID_INPUT", f"{new} is its name already.")
    edits, is_another = _edits(index, symbol, new)
    for name, spans in edits.items():
        collisions.check_free(index, name, symbol.word, new, (span.start for span in spans))
    leftovers = []
    for name in (
        [symbol.file] if symbol.is_local and family_of(symbol.file) != "python" else index.mentioning(symbol.word)
    ):
        renamed = {span.start for span in edits.get(name, ())}
        nodes = Word(index.file(name).parsed, symbol.word).nodes if family_of(name) == family_of(symbol.file) else []
        code = {node.start_byte: node for node in nodes}
        for offset in (match.start() for match in occurrences(index.text(name), symbol.word)):
            if offset in renamed or (offset in code and is_another(name, code[offset])):
                continue
            before, after = index.text(name)[offset - 1 : offset], index.text(name)[offset + len(symbol.word) :][:1]
            is_whole_string = bool(family_of(name)) and before == after and before in ("'", '"')
            if before != "/":  # Else it is in the path of a file.
                leftovers.append((index.place(name, offset), offset in code or is_whole_string))
    moves = {}
    if posixpath.basename(symbol.file) == f"{symbol.word}.java":  # Java requires the file to have its class's name.
        moves[symbol.file] = posixpath.join(posixpath.dirname(symbol.file), f"{new}.java")
    return Renaming({name: spans for name, spans in edits.items() if spans}, by_urgency(leftovers), moves)


def _symbols(index: Index, name: str, word: str) -> list[Symbol]:
    file, family = index.file(name), family_of(name)
    named = [each for each in file.named(word) if owner_of(each) != word]  # A constructor goes with its class.
    if family not in ("python", "javascript"):
        return list({Symbol(name, owner_of(each) if each.is_member or each.owner else "", word): 0 for each in named})
    is_defined = any(is_top_level(each) and not _is_an_alias(each.code, word) for each in named)
    classes = list(members.declared_in(index, name, word))
    is_exported = any(each in EXPORTS or each == "export default" for each in classes)
    found = [Symbol(name, "", word)] if is_defined or is_exported else []
    found += [Symbol(name, each, word) for each in classes if each not in (*EXPORTS, "export default")]
    return found + [Symbol(name, owner, word, is_local=True) for owner in _local_scopes(index, name, word)]


def _is_an_alias(code: str, word: str) -> bool:
    return bool(re.fullmatch(rf"(?:\w+ )*{re.escape(word)} = [\w.]+\.{re.escape(word)};?", code))


def _local_scopes(index: Index, name: str, word: str) -> dict[str, list["Node"]]:
    """The scopes in which a variable or a parameter of this name is declared, by the name of their function."""
    file = index.file(name)
    found: dict[str, list[Node]] = {}
    for scope, nodes in Word(file.parsed, word).declarations.items():
        around = [each for each in file.around(file.parsed.line_at(nodes[0].start_byte)) if each.kind == "function"]
        if around and scope != file.node and scope.type != "class_definition" and around[-1].name != word:
            found.setdefault(around[-1].name, []).append(scope)
    return found


def _edits(index: Index, symbol: Symbol, new: str) -> tuple[Edits, Callable[[str, "Node"], bool]]:
    """With a test of whether a name that stays is known to mean something else."""
    family, word = family_of(symbol.file), symbol.word
    names = [name for name in index.mentioning(word) if family_of(name) == family]

    def spans(nodes: dict[str, list["Node"]]) -> Edits:
        return {name: [Span(node.start_byte, node.end_byte, new) for node in each] for name, each in nodes.items()}

    if family not in ("python", "javascript"):
        edits = spans(_every_identifier(index, symbol, new, names))
        for name in names:  # The body of a C macro is not parsed.
            for match in occurrences(index.text(name), word):
                if index.file(name).parsed.node_at(*match.span()).type == "preproc_arg":
                    edits[name].append(Span(*match.span(), new))
        return edits, lambda name, node: False
    if symbol.is_local:
        return _local_edits(index, symbol, new, names), lambda name, node: True
    if symbol.owner:
        found = members.uses(index, symbol.file, symbol.owner, word, new)
        edits = spans(found)
        for name, strings in in_import_paths(index, [symbol.file], symbol.title, new).items():
            edits.setdefault(name, []).extend(strings if family == "python" else [])
        return edits, lambda name, node: node.type in ("identifier", "type_identifier")
    if family == "javascript":
        script = ScriptUses(index, symbol.file, word)
        _check_is_not_exported(ScriptUses(index, symbol.file, new), [name for name in names if script.provides(name)])
        edits = {
            name: [
                Span(node.start_byte, node.end_byte, script.respelled(name, node, new)) for node in script.in_file(name)
            ]
            for name in names
        }
        return edits, script.is_another
    python = PythonUses(index, symbol.file, word)
    edits = spans({name: python.in_file(name) for name in names})
    for name in filter(python.provides, names):
        edits[name] += [Span(start, start + len(word), new) for start in python.in_docstrings(name)]
    for name, strings in in_import_paths(index, list(filter(python.provides, names)), word, new).items():
        edits.setdefault(name, []).extend(strings)
    return edits, python.is_another


def in_import_paths(index: Index, files: list[str], title: str, new: str) -> Edits:
    """For text that spells the whole import path of the Python definition `title`, through any of these files."""
    word = title.rpartition(".")[2]
    paths = [f"{modules.python_name(index, name)}.{title}" for name in files]
    edits: Edits = {}
    for name in index.mentioning(word):
        for end in (end for path in paths for _, end in python_uses.path_strings(index, name, path)):
            edits.setdefault(name, []).append(Span(end - len(word), end, new))
    return edits


def _check_is_not_exported(uses: ScriptUses, names: list[str]) -> None:
    for name in names:
        if re.search(rf"\bexports\.{re.escape(uses.word)} = ", uses.index.text(name)) or uses.export_sites(name):
            raise Refusal("ALREADY_EXISTS", f"{clip(name, 200)} already exports {uses.word}. Choose another name.")


def _local_edits(index: Index, symbol: Symbol, new: str, names: list[str]) -> Edits:
    """A Python parameter is also named by the calls that pass it as a keyword."""
    word = Word(index.file(symbol.file).parsed, symbol.word)
    scopes = _local_scopes(index, symbol.file, symbol.word)[symbol.owner]
    edits: Edits = {name: [] for name in names}
    for node in (node for node in word.variables if word.scope_of(node) in scopes):
        spelled = f"{symbol.word}: {new}" if node.type.startswith("shorthand") else new
        edits[symbol.file].append(Span(node.start_byte, node.end_byte, spelled))
    functions = [each for each in index.file(symbol.file).named(symbol.owner) if each.function in scopes]
    callees = {owner_of(each) if each.name == "__init__" else each.name for each in functions}
    for name in names if family_of(symbol.file) == "python" else ():
        parsed = index.file(name).parsed
        for node in Word(parsed, symbol.word).nodes:
            argument = node.parent if node.parent and node.parent.type == "keyword_argument" else None
            call = argument.parent.parent if argument and argument.parent and argument.children[0] == node else None
            if call and parsed.field(call, "function").rpartition(".")[2] in callees:
                edits[name].append(Span(node.start_byte, node.end_byte, new))
    if any(edits[name] for name in names if name != symbol.file) or len(scopes) > 1:
        find(index, symbol.owner if symbol.owner != "__init__" else next(iter(callees)))  # It must be the only one.
    return edits


def _every_identifier(index: Index, symbol: Symbol, new: str, names: list[str]) -> dict[str, list["Node"]]:
    """For a language whose scopes we do not know.

    Renaming every identifier of one spelling keeps a program's meaning if the new spelling is unused, and if none of
    them means something from outside the project.
    """
    found = {name: Word(index.file(name).parsed, symbol.word).nodes for name in names}
    stems = {part.partition(".")[0] for name in index.names for part in name.split("/")}
    crates = re.findall(r'(?m)^name = "(\w+)"', index.text("Cargo.toml").replace("-", "_"))
    own = {*stems, *crates, symbol.owner, "crate", "self", "Self", "super", "this"}
    receivers = set(re.findall(r"(?m)^func \((\w+) \*?" + re.escape(symbol.owner or "-"), index.text(symbol.file)))
    for name, nodes in found.items():
        text = index.text(name)
        if nodes and (taken := Word(index.file(name).parsed, new).nodes):
            raise Refusal(
                "ALREADY_EXISTS",
                f"{new} is already used at {index.place(name, taken[0].start_byte)}. Choose another name.",
            )
        for node in nodes:
            qualifier = re.search(
                r"([\w)\]>]*)\s*(?:\.|->|::)\s*$", text[max(0, node.start_byte - 80) : node.start_byte]
            )
            is_override = re.search(r"@Override\s[^;{]*$", text[max(0, node.start_byte - 200) : node.start_byte])
            if is_override or (qualifier and qualifier[1] not in own | receivers):
                where = index.place(name, node.start_byte)
                raise Refusal(
                    "AMBIGUOUS_MATCH", f"Without a language server it is unclear what {symbol.word} means at {where}."
                )
    for name in (name for name in index.mentioning(new) if family_of(name) == family_of(symbol.file)):
        if any(map(is_top_level, index.file(name).named(new))):
            raise Refusal("ALREADY_EXISTS", f"{new} is already defined in {clip(name, 200)}. Choose another name.")
    is_hidden = family_of(symbol.file) == "go" and symbol.word[0].isupper() and not new[0].isupper()
    if is_hidden and len({posixpath.dirname(name) for name, nodes in found.items() if nodes}) > 1:
        raise Refusal("INVALID_INPUT", f"Other packages use {symbol.word}, so its name must start with a capital.")
    return found


def _confirm(result: Index, renamed: Symbol, old: str, edits: Edits) -> None:
    """Renaming it back must touch as many places. Else some use has changed its meaning."""
    back, _ = _edits(result, renamed, old) if not renamed.owner else (edits, None)
    for name in edits.keys() | back.keys():
        if len(set(back.get(name, ()))) != len(set(edits.get(name, ()))):
            message = f"Under the name {renamed.word}, something in {clip(name, 200)} would change its meaning."
            raise Refusal("ALREADY_EXISTS", f"{message} Choose another name.")
