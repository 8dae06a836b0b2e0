"""From the module that an import names to its file, and back."""

import json
import posixpath
import re
from typing import TYPE_CHECKING

from agentic_workspace.features.refactoring.project import Index
from agentic_workspace.features.syntax.parsed import Parsed, code_in, outermost

if TYPE_CHECKING:
    from tree_sitter import Node

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".d.ts")
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_LOADERS = re.compile(r"require(?:\.resolve)?|import|(?:jest|vi)\.\w*(?:[mM]ock|Actual)")


def python_root(index: Index, name: str) -> str:
    """The folder from which the file is imported: the one above its outermost package."""
    folder = posixpath.dirname(name)
    packages = [folder[:end] for end in (*(at for at, mark in enumerate(folder) if mark == "/"), len(folder)) if folder]
    outermost = next((each for each in packages if f"{each}/__init__.py" in index.known), None)
    if outermost is not None:
        return posixpath.dirname(outermost)
    return "src" if name.startswith("src/") else ""


def python_name(index: Index, name: str, root: str | None = None) -> str:
    path = posixpath.relpath(name, (python_root(index, name) if root is None else root) or ".")
    return re.sub(r"(?:/__init__)?\.pyi?$", "", path).replace("/", ".")


def python_file(index: Index, importer: str, module: str) -> str | None:
    """None for a module from outside the project."""
    dots = len(module) - len(module.lstrip("."))
    path = module[dots:].replace(".", "/")
    folder = posixpath.dirname(importer)
    roots = [posixpath.join(folder, *[".."] * (dots - 1))] if dots else _python_roots(index, importer)
    if not dots and f"lib/{path.partition('/')[0]}/__init__.py" in index.known:
        roots.append("lib")
    stems = (posixpath.normpath(posixpath.join(root, path)) for root in roots)
    files = (posixpath.normpath(stem + ending) for stem in stems for ending in ("/__init__.py", ".py", ".pyi"))
    return next((file for file in files if file in index.known), None)


def python_spelling(index: Index, importer: str, target: str, *, is_relative: bool) -> str:
    """How `importer` names the module in the file `target`. A relative name is given only inside one package."""
    module, own = python_name(index, target), python_name(index, posixpath.join(posixpath.dirname(importer), "_.py"))
    if not is_relative or "." not in own or own.partition(".")[0] != module.partition(".")[0]:
        are_loose_neighbours = posixpath.dirname(importer) == posixpath.dirname(target) and not _is_in_a_package(
            index, target
        )
        return module.rpartition(".")[2] if are_loose_neighbours else module
    package, parts = own.split(".")[:-1], module.split(".")
    shared = len(posixpath.commonprefix([package, parts]))
    return "." * (len(package) - shared + 1) + ".".join(parts[shared:])


def joined(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


def _is_in_a_package(index: Index, name: str) -> bool:
    return posixpath.join(posixpath.dirname(name), "__init__.py") in index.known or python_root(index, name) not in (
        "",
        "src",
    )


def _python_roots(index: Index, importer: str) -> list[str]:
    own = [python_root(index, importer)] if _is_in_a_package(index, importer) else [posixpath.dirname(importer)]
    above = [
        importer[:at]
        for at, mark in enumerate(importer)
        if mark == "/" and f"{importer[:at]}/__init__.py" not in index.known
    ]
    return list(dict.fromkeys([*own, *(posixpath.join(each, inner) for each in ("", *above) for inner in ("", "src"))]))


def script_file(index: Index, importer: str, specifier: str) -> str | None:
    """None for a package from outside the project. `@/` and `~/` are taken for the source folder, as is usual."""
    if specifier.startswith("."):
        paths = [posixpath.join(posixpath.dirname(importer), specifier)]
    elif specifier.startswith(("@/", "~/")):
        paths = [f"src/{specifier[2:]}", specifier[2:]]
    else:
        package = _manifest(index, "").get("name")
        is_own = isinstance(package, str) and f"{specifier}/".startswith(f"{package}/")
        paths = [f".{specifier.removeprefix(str(package))}"] if is_own else []
    return next(filter(None, (_script_at(index, posixpath.normpath(path)) for path in paths)), None)


def script_spelling(importer: str, target: str, like: str) -> str:
    """How `importer` names the file `target`, in the manner of the specifier `like`."""
    stem, ending = posixpath.splitext(target)
    said = posixpath.splitext(like)[1]
    if said in _SCRIPT_ENDINGS or ending not in _SCRIPT_ENDINGS:
        target = stem + said if ending in _COMPILED_FROM.get(said, ()) else target
    elif ending not in (".mjs", ".cjs"):
        target = stem if like.endswith("index") else re.sub(r"(?:^|/)index$", "", stem)
    if like.startswith(("@/", "~/")) and target.startswith("src/"):
        return like[:2] + target.removeprefix("src/")
    path = posixpath.relpath(target or ".", posixpath.dirname(importer) or ".")
    return path if path.split("/")[0] in (".", "..") else f"./{path}"


def is_script_entry(index: Index, name: str) -> bool:
    """Whether others import a folder or the package through this file."""
    return posixpath.basename(name).partition(".")[0] == "index" or _script_at(index, ".") == name


def required(parsed: Parsed, node: "Node | None") -> "Node | None":
    """The string in `require("x")` or `await import("x")`, if `node` is such a call."""
    if node and node.type == "await_expression":
        node = code_in(node)[0]
    if not node or node.type != "call_expression" or not _LOADERS.fullmatch(parsed.field(node, "function")):
        return None
    arguments = node.child_by_field_name("arguments")
    return next((each for each in code_in(arguments)[:1] if each.type == "string"), None) if arguments else None


def specifiers(parsed: Parsed) -> list["Node"]:
    """The strings that name a module, or a header in quotes."""
    strings = outermost(parsed.root, ("string", "string_literal"))
    direct = ("import_statement", "export_statement", "import_require_clause", "preproc_include")
    return [
        each
        for each in strings
        if each.parent and (each.parent.type in direct or required(parsed, each.parent.parent) == each)
    ]


def is_es_module(text: str) -> bool:
    return bool(re.search(r"(?m)^(?:export |import [\w{*'\"])", text))


def _script_at(index: Index, path: str) -> str | None:
    stem, ending = posixpath.splitext(path)
    files = [
        path,
        *(stem + each for each in _COMPILED_FROM.get(ending, ())),
        *(path + each for each in _SCRIPT_ENDINGS),
    ]
    main = _manifest(index, path).get("main")
    if isinstance(main, str):
        files += [posixpath.join(path, main + each) for each in ("", ".js", "/index.js")]
    files += [f"{path}/index{each}" for each in _SCRIPT_ENDINGS]
    return next((file for file in map(posixpath.normpath, files) if file in index.known), None)


def _manifest(index: Index, folder: str) -> dict[str, object]:
    name = posixpath.normpath(posixpath.join(folder, "package.json"))
    try:
        manifest = json.loads(index.text(name)) if name in index.known else {}
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}
