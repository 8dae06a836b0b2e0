"""Renames or moves a file, and corrects the imports of it and in it."""

import posixpath
import re
from collections.abc import Iterator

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
    checked_path,
    family_of,
    is_record,
)
from agentic_workspace.features.refactoring.python_imports import PythonImports
from agentic_workspace.features.syntax.parsed import outermost
from agentic_workspace.features.syntax.shapes import unquoted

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
            edits[name] = list(PythonImports(index, moved, moves, name).spans())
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
    changes_root = modules.python_root(index, source) != modules.python_root(index, target)
    if family == "python" and changes_root and _is_imported(index, source):
        raise Refusal("UNSUPPORTED", f"{clip(target, 200)} is under another import root, so its importers could break.")
    return target


def _is_imported(index: Index, source: str) -> bool:
    names = index.mentioning(posixpath.basename(source).partition(".")[0])
    return any(source in _imported_files(index, name) for name in names if family_of(name) == "python")


def _imported_files(index: Index, name: str) -> set[str]:
    parsed = index.file(name).parsed
    if family_of(name) != "python":
        return set(
            filter(None, (_file_at(index, name, unquoted(parsed.of(each))) for each in modules.specifiers(parsed)))
        )
    found: list[str] = []
    for statement in outermost(parsed.root, python_uses.IMPORTS):
        base = parsed.field(statement, "module_name")
        entries = (parsed.field(each, "name") or parsed.of(each) for each in statement.children_by_field_name("name"))
        found += [base, *(modules.joined(base, each) for each in entries)] if base else entries
    return set(filter(None, (modules.python_file(index, name, each) for each in found)))


def _file_at(index: Index, name: str, said: str) -> str | None:
    if family_of(name) != "c":
        return modules.script_file(index, name, said)
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), said))
    anywhere = [each for each in index.names if f"/{each}".endswith(f"/{said}")]
    return beside if beside in index.known else anywhere[0] if len(anywhere) == 1 else None


def _specifier_spans(index: Index, moved: Index, moves: dict[str, str], name: str) -> Iterator[Span]:
    parsed, importer = index.file(name).parsed, moves.get(name, name)
    for string in modules.specifiers(parsed):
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
