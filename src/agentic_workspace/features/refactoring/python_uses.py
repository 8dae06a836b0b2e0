"""The places that mean one top-level Python name, through every import and re-export of it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentic_workspace.features.refactoring import modules
from agentic_workspace.features.refactoring.project import Index, family_of
from agentic_workspace.features.refactoring.scopes import Word, field_of
from agentic_workspace.features.syntax.parsed import ancestors, outermost

if TYPE_CHECKING:
    from tree_sitter import Node

IMPORTS = ("import_statement", "import_from_statement")


def import_around(node: "Node") -> "Node | None":
    return next((each for each in ancestors(node) if each.type in IMPORTS), None)


def module_named(index: Index, name: str, expression: "Node") -> str | None:
    """The module that an expression such as `shop.cart` stands for in the file `name`, spelled as an import would."""
    parsed = index.file(name).parsed
    if not re.fullmatch(r"[\w.]+", parsed.of(expression)):
        return None
    head, *rest = parsed.of(expression).split(".")
    word = Word(parsed, head)
    scope = word.scope_of(expression)
    for declaration in word.declarations[scope] if scope else []:
        statement, parent = import_around(declaration), declaration.parent
        if statement and parent:
            module = parsed.field(parent, "name") if parent.type == "aliased_import" else head
            if statement.type == "import_from_statement":
                module = modules.joined(parsed.field(statement, "module_name"), module)
            return ".".join([module, *rest])
    return None


def path_strings(index: Index, name: str, path: str) -> Iterator[tuple[int, int]]:
    """Where the file has the import path `path` as text: in an entry point, in `mock.patch`, or in a setting."""
    text = index.text(name)
    owner, _, last = path.rpartition(".")
    entry_point = rf"""(?<![\w./-])({re.escape(owner)}:{re.escape(last)}|{re.escape(path)}(?=:[A-Za-z_]))(?![\w-])"""
    # With a single dot it may as well be a file's name, such as "config.json".
    lead = "" if "." in owner else r"\b(?:patch|setattr|delattr|import_module)\(\s*"
    string = rf"""{lead}["']({re.escape(path)})(?:\.\w+)*["']"""
    if name.endswith((".md", ".rst", ".txt")) and not name.endswith("entry_points.txt"):
        return
    for match in re.finditer(f"{entry_point}|{string}" if owner or "." not in path else string, text):
        is_code = (
            family_of(name) == "python"
            and "identifier" in index.file(name).parsed.node_at(match.start(), match.start() + 1).type
        )
        if match[2] or not is_code:
            yield match.span(1 if match[1] else 2)


class PythonUses:
    def __init__(self, index: Index, home: str, word: str) -> None:
        """`home` is the file that defines `word`."""
        self.index, self.home, self.word = index, home, word
        self._provides: dict[str, bool] = {}

    def provides(self, name: str | None) -> bool:
        """Whether the module in this file has the definition under its name."""
        if name is None:
            return False
        if name.removesuffix("i") == self.home.removesuffix("i"):
            return True
        if name not in self._provides:
            self._provides[name] = False  # Imports may run in a circle.
            word = Word(self.index.file(name).parsed, self.word)
            declared = word.declarations.get(word.parsed.root)
            self._provides[name] = self._import_it(name, declared) if declared else self._has_star(name)
        return self._provides[name]

    def in_file(self, name: str) -> list["Node"]:
        """The nodes that spell the name, including the inside of its string in `__all__`."""
        word = Word(self.index.file(name).parsed, self.word)
        found = []
        for node in word.nodes:
            scope = word.scope_of(node)
            if statement := import_around(node):
                is_ours = self._is_imported(name, node, statement)
            elif node not in word.variables:
                is_ours = self.provides(self.module_before(name, node))
            elif scope is None or scope == word.parsed.root:
                is_ours = self.provides(name)
            else:
                is_ours = self._import_it(name, word.declarations[scope])
            if is_ours:
                found.append(node)
        return found + (self._in_strings(name) if self.provides(name) else [])

    def in_docstrings(self, name: str) -> list[int]:
        """Where a doctest uses the name, which would fail after a rename, or where Sphinx links to it."""
        parsed, word = self.index.file(name).parsed, re.escape(self.word)
        links = (match.start(1) for match in re.finditer(rf":\w+:`~?({word})`", parsed.text))
        examples = re.finditer(r"(?m)^[ \t]+(?:>>>|\.\.\.) .*", parsed.text)
        use = re.compile(rf"(?<![\w.'\"]){word}(?![\w=])")
        uses = (match.start() for line in examples for match in use.finditer(parsed.text, *line.span()))
        return [at for at in (*links, *uses) if parsed.node_at(at, at + 1).type == "string_content"]

    def is_another(self, name: str, node: "Node") -> bool:
        """For a node that is not ours: whether it is known to mean something else."""
        holder = node.parent.child_by_field_name("object") if node.parent else None
        if field_of(node) != "attribute" or holder is None:
            return True
        return holder.text in (b"self", b"cls") or module_named(self.index, name, holder) is not None

    def module_before(self, name: str, attribute: "Node") -> str | None:
        """For `total` in `sums.total`, the file that `sums` stands for."""
        holder = attribute.parent.child_by_field_name("object") if attribute.parent else None
        module = module_named(self.index, name, holder) if holder else None
        return modules.python_file(self.index, name, module) if module else None

    def _is_imported(self, name: str, node: "Node", statement: "Node") -> bool:
        """In `from x import total as total` both words are ours, and in `import other as total` neither is."""
        parsed = self.index.file(name).parsed
        entry = next(each for each in (*ancestors(node),) if each.parent == statement)
        if statement.type != "import_from_statement" or field_of(entry) != "name":
            return False
        source = modules.python_file(self.index, name, parsed.field(statement, "module_name"))
        return (parsed.field(entry, "name") or parsed.of(entry)) == self.word and self.provides(source)

    def _import_it(self, name: str, declarations: list["Node"]) -> bool:
        statements = ((node, import_around(node)) for node in declarations)
        return any(self._is_imported(name, node, statement) for node, statement in statements if statement)

    def _has_star(self, name: str) -> bool:
        starred = re.findall(r"(?m)^\s*from ([\w.]+) import \*", self.index.text(name))
        return any(self.provides(modules.python_file(self.index, name, module)) for module in starred)

    def _in_strings(self, name: str) -> list["Node"]:
        """In `__all__`, and in an annotation that is quoted."""
        parsed = self.index.file(name).parsed
        strings = (each for each in outermost(parsed.root, ("string_content",)) if parsed.of(each) == self.word)
        found = []
        for string in strings:
            statement = next(each for each in ancestors(string) if each.type.endswith(("statement", "definition")))
            is_annotation = any(each.type == "type" and "Literal" not in parsed.of(each) for each in ancestors(string))
            if is_annotation or parsed.of(statement).startswith("__all__"):
                found.append(string)
        return found
