"""Renames or moves a file, and corrects the imports of it and in it."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import modules, python_uses
from agentic_workspace.features.refactoring.project import (
    Edits,
    Index,
    Project,
    Refactoring,
    by_urgency,
    family_of,
    is_record,
)
from agentic_workspace.features.refactoring.scopes import Word
from agentic_workspace.features.syntax import lists
from agentic_workspace.features.syntax.parsed import Parsed, outermost
from agentic_workspace.features.syntax.shapes import unquoted

if TYPE_CHECKING:
    from tree_sitter import Node

_MANIFESTS = (
    "package.json",
    "tsconfig.json",
    "pyproject.toml",
    "setup.cfg",
    "Makefile",
    "CMakeLists.txt",
    "Dockerfile",
)


def move_file(project: Project, source: str, target: str) -> Refactoring:
    """A `target` that is a folder, or ends in a slash, receives the file under its own name."""
    index = Index(project)
    target = _checked_target(index, source, target)
    moves = {source: target}
    for ending in (".pyi", ".d.ts"):  # Declarations must stay beside their module.
        stub = posixpath.splitext(source)[0] + ending
        if stub in index.known and family_of(stub) == family_of(source):
            moves[stub] = posixpath.splitext(target)[0] + ending
    moved = index.after({}, moves)
    stem = posixpath.basename(source).partition(".")[0]
    # An index file is imported by the name of its folder, or by dots alone.
    names = (
        index.names if stem == "index" or not stem or modules.is_script_entry(index, source) else index.mentioning(stem)
    )
    edits: Edits = {}
    for name in dict.fromkeys([*moves, *(name for name in names if not is_record(name))]):
        if family_of(name) == "python":
            edits[name] = list(_PythonImports(index, moved, moves, name).spans())
        elif family_of(name) in ("javascript", "c"):
            edits[name] = list(_specifier_spans(index, moved, moves, name))
        else:
            edits[name] = list(_path_spans(index, name, source, target))
        if family_of(source) == "python":
            edits[name] += _python_path_spans(index, moved, name, source, target)
    texts = {moves.get(name, name): text for name, text in index.applied(edits).items()}
    result = index.after(texts, moves)
    for name in (name for name in edits if family_of(name) and (edits[name] or name in moves)):
        before = {moves.get(each, each) for each in _imported_files(index, name)}
        if (
            lost := before
            - _imported_files(result, moves.get(name, name))
            - {each for each in before if each.endswith("__init__.py")}
        ):
            raise Refusal(
                "UNSUPPORTED", f"{clip(name, 200)} could no longer import {clip(min(lost), 200)}, so nothing was moved."
            )
    changed = count(len(texts), "file")
    evidence = f"{source} is now {target}, and every import still resolves ({changed} changed with it)."
    return Refactoring(texts, evidence, moves, _leftovers(result, source, target))


def checked_path(path: str) -> str:
    normal = posixpath.normpath(path.strip().replace("\\", "/"))
    if normal.startswith(("/", "../")) or normal == ".." or ":" in normal:
        raise Refusal("OUTSIDE_WORKSPACE", f"{clip(path, 200)} is outside the project.")
    return normal


def _checked_target(index: Index, source: str, given: str) -> str:
    if source not in index.known:
        raise Refusal("NOT_FOUND", f"{clip(source, 200)} is not a file of this project.")
    target = checked_path(given)
    if given.endswith("/") or target == "." or any(name.startswith(f"{target}/") for name in index.names):
        target = posixpath.normpath(posixpath.join(target, posixpath.basename(source)))
    if target in index.known:
        raise Refusal("ALREADY_EXISTS", f"{clip(target, 200)} already exists.")
    family = family_of(source)
    is_beside = posixpath.dirname(source) == posixpath.dirname(target)
    if family in ("rust", "java") or (family == "go" and not is_beside):
        raise Refusal(
            "UNSUPPORTED", f"In {family.title()} a file's path names its module or class, which is not followed here."
        )
    if family == "python" and source.endswith("__init__.py"):
        raise Refusal("UNSUPPORTED", "__init__.py is its package. A whole package cannot be moved here.")
    is_importable = all(part.isidentifier() for part in modules.python_name(index, target).split("."))
    if family == "python" and not (is_importable and family_of(target) == family) and _is_imported(index, source):
        raise Refusal("INVALID_INPUT", f"Python could not import a module from {clip(target, 200)}.")
    return target


def _is_imported(index: Index, source: str) -> bool:
    names = index.mentioning(posixpath.basename(source).partition(".")[0])
    return any(source in _imported_files(index, name) for name in names if family_of(name) == "python")


def _imported_files(index: Index, name: str) -> set[str]:
    parsed = index.file(name).parsed
    if family_of(name) != "python":
        return set(filter(None, (_file_at(index, name, unquoted(parsed.of(each))) for each in specifiers(parsed))))
    found: list[str] = []
    for statement in outermost(parsed.root, python_uses.IMPORTS):
        base = parsed.field(statement, "module_name")
        entries = (parsed.field(each, "name") or parsed.of(each) for each in statement.children_by_field_name("name"))
        found += [base, *(modules.joined(base, each) for each in entries)] if base else entries
    return set(filter(None, (modules.python_file(index, name, each) for each in found)))


def specifiers(parsed: Parsed) -> list["Node"]:
    """The strings that name a module, or a header in quotes."""
    strings = outermost(parsed.root, ("string", "string_literal"))
    direct = ("import_statement", "export_statement", "import_require_clause", "preproc_include")
    return [
        each
        for each in strings
        if each.parent and (each.parent.type in direct or modules.required(parsed, each.parent.parent) == each)
    ]


def _file_at(index: Index, name: str, said: str) -> str | None:
    if family_of(name) != "c":
        return modules.script_file(index, name, said)
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), said))
    anywhere = [each for each in index.names if f"/{each}".endswith(f"/{said}")]
    return beside if beside in index.known else anywhere[0] if len(anywhere) == 1 else None


def _specifier_spans(index: Index, moved: Index, moves: dict[str, str], name: str) -> Iterator[Span]:
    parsed, importer = index.file(name).parsed, moves.get(name, name)
    for string in specifiers(parsed):
        said = unquoted(parsed.of(string))
        old = _file_at(index, name, said)
        if old is None or (old not in moves and name not in moves):
            continue
        new = moves.get(old, old)
        is_through_manifest = not said.startswith((".", "@/", "~/")) or posixpath.basename(said) in ("", ".", "..")
        if family_of(name) != "c" and is_through_manifest and name not in moves and _is_main(index, old):
            continue  # package.json is corrected instead.
        if family_of(name) == "c":
            folder = old.removesuffix(said)
            is_on_path = old.endswith(said) and new.startswith(folder) and folder.rstrip("/") != posixpath.dirname(name)
            spelled = (
                new.removeprefix(folder) if is_on_path else posixpath.relpath(new, posixpath.dirname(importer) or ".")
            )
        else:
            spelled = said if _file_at(moved, importer, said) == new else modules.script_spelling(importer, new, said)
        if spelled != said:
            yield Span(string.start_byte + 1, string.end_byte - 1, spelled)


def _is_main(index: Index, name: str) -> bool:
    return bool(re.search(rf'"main":\s*"(?:\./)?{re.escape(name)}"', index.text("package.json")))


def _path_spans(index: Index, name: str, source: str, target: str) -> Iterator[Span]:
    """The file's whole path in a manifest, a link or a page."""
    if posixpath.basename(name) not in _MANIFESTS and not name.endswith((".md", ".html")):
        return
    old, new = (posixpath.relpath(each, posixpath.dirname(name) or ".") for each in (source, target))
    lead = r"(?<![\w./-])" if posixpath.basename(name) in _MANIFESTS else r"""(?:\]\(|(?:src|href)=["'])"""
    for match in re.finditer(rf"{lead}(?:\./)?({re.escape(old)})(?![\w/-]|\.\w)", index.text(name)):
        yield Span(*match.span(1), new)


def _python_path_spans(index: Index, moved: Index, name: str, source: str, target: str) -> list[Span]:
    old, new = modules.python_name(index, source), modules.python_name(moved, target)
    return [
        Span(*span, new) for span in python_uses.path_strings(index, name, old) if index.text(name)[slice(*span)] == old
    ]


class _PythonImports:
    """The edits in one Python file."""

    def __init__(self, index: Index, moved: Index, moves: dict[str, str], name: str) -> None:
        self.index, self.moved, self.moves, self.name = index, moved, moves, name
        self.parsed = index.file(name).parsed

    def spans(self) -> Iterator[Span]:
        for statement in outermost(self.parsed.root, python_uses.IMPORTS):
            entries = statement.children_by_field_name("name")
            if base := statement.child_by_field_name("module_name"):
                yield from self._from_import(statement, base, entries)
            else:
                yield from (span for entry in entries for span in self._plain_import(entry))
        for attribute in self._module_attributes():
            yield from self._attribute(attribute)

    def _respelled(self, module: str) -> str | None:
        """None if the name still leads to the same module."""
        old = modules.python_file(self.index, self.name, module)
        importer, new = self.moves.get(self.name, self.name), self.moves.get(old or "", old)
        if new is None or modules.python_file(self.moved, importer, module) == new:
            return None
        return modules.python_spelling(self.moved, importer, new, is_relative=module.startswith("."))

    def _from_import(self, statement: "Node", base: "Node", entries: list["Node"]) -> Iterator[Span]:
        said = self.parsed.of(base)
        package = self._respelled(said) or said
        for entry in entries:
            word = self.parsed.field(entry, "name") or self.parsed.of(entry)
            module = self._respelled(modules.joined(said, word))
            if module is None or modules.joined(package, word) == module:
                continue
            stem = module.rpartition(".")[2]
            own_package = module.removesuffix(stem)
            own_package = own_package.removesuffix(".") if own_package.strip(".") else own_package
            spelled, uses = self._bound_as(entry, word, stem)
            yield from uses
            line = f"from {own_package} import {spelled}" if own_package else f"import {spelled}"
            if len(entries) == 1:
                yield Span(statement.start_byte, statement.end_byte, line)
                return
            if own_package == package:
                yield Span(entry.start_byte, entry.end_byte, spelled)
            else:
                yield from lists.removed(self.parsed, entry.start_byte, entry.end_byte)
                end = self.parsed.line_end(statement.end_byte)
                yield Span(end, end, f"\n{self.parsed.indent_at(statement.start_byte)}{line}")
        if package != said:
            yield Span(base.start_byte, base.end_byte, package)

    def _bound_as(self, entry: "Node", old: str, new: str) -> tuple[str, list[Span]]:
        """The new entry of an import, and the edits of its uses. The old name stays as an alias if it must."""
        if alias := self.parsed.field(entry, "alias"):
            return f"{new} as {alias}", []
        if old == new:
            return new, []
        if (
            Word(self.parsed, new.partition(".")[0]).variables
            or self.name.endswith("__init__.py")
            or f'"{old}"' in self.parsed.text
        ):
            return f"{new} as {old}", []
        word = Word(self.parsed, old)
        uses = (node for node in word.variables if not python_uses.import_around(node))
        return new, [
            Span(node.start_byte, node.end_byte, new) for node in uses if word.scope_of(node) == word.scope_of(entry)
        ]

    def _plain_import(self, entry: "Node") -> Iterator[Span]:
        said = self.parsed.field(entry, "name") or self.parsed.of(entry)
        module = self._respelled(said)
        if module is None:
            return
        if "." in said and entry.type != "aliased_import":  # Its uses are attributes.
            yield Span(entry.start_byte, entry.end_byte, module)
            return
        spelled, uses = self._bound_as(entry, said, module)
        yield from (Span(entry.start_byte, entry.end_byte, spelled), *uses)

    def _module_attributes(self) -> Iterator["Node"]:
        """Expressions such as `shop.cart` that end in the name of a moved module."""
        for stem in {posixpath.basename(each).partition(".")[0] for each in self.moves}:
            for node in Word(self.parsed, stem).nodes:
                if node.parent and node.parent.type == "attribute" and node.parent.children[-1] == node:
                    yield node.parent

    def _attribute(self, attribute: "Node") -> Iterator[Span]:
        said = python_uses.module_named(self.index, self.name, attribute)
        if not said or modules.python_file(self.index, self.name, said) not in self.moves:
            return
        module = self._respelled(said) or said
        if module.rpartition(".")[0] == said.rpartition(".")[0]:
            last = attribute.children[-1]
            yield Span(last.start_byte, last.end_byte, module.rpartition(".")[2])
        elif re.search(rf"(?m)^\s*import .*\b{re.escape(self.parsed.of(attribute))}\b(?! as)", self.parsed.text):
            yield Span(attribute.start_byte, attribute.end_byte, module)
        else:
            where = self.index.place(self.name, attribute.start_byte)
            raise Refusal("UNSUPPORTED", f"{where} reaches the module through its package, which it would leave.")


def _leftovers(result: Index, source: str, target: str) -> list[str]:
    base = posixpath.basename(source)
    said = [source] if base == posixpath.basename(target) else [base]
    if family_of(source) == "python" and "." in modules.python_name(result, source):
        said.append(modules.python_name(result, source))
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, said))})(?![\w-])")
    names = (name for name in result.names if not is_record(name))
    places = ((name, match.start()) for name in names for match in pattern.finditer(result.text(name)))
    return by_urgency(
        [
            (result.place(name, at), False)
            for name, at in places
            if not result.text(name).endswith(target, 0, at + len(source))
        ]
    )
