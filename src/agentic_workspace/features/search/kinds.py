"""What a file is for, judged by its name: source comes before tests, and tests before documents."""

import re

from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.syntax.languages import extension_of

SOURCE, OTHER, TEST, DOCUMENT, GENERATED = range(5)
_LANGUAGES = {
    "Python": "py pyi pyw pyx",
    "JavaScript": "js jsx mjs cjs",
    "TypeScript": "ts tsx mts cts",
    "Go": "go",
    "Rust": "rs",
    "Java": "java",
    "C": "c h",
    "C++": "cc cpp cxx hh hpp hxx",
    "C#": "cs",
    "Ruby": "rb",
    "PHP": "php",
    "Swift": "swift",
    "Kotlin": "kt kts",
    "Scala": "scala",
    "Dart": "dart",
    "Lua": "lua",
    "R": "r",
    "Shell": "sh bash zsh",
    "PowerShell": "ps1",
    "Perl": "pl pm",
    "Elixir": "ex exs",
    "Haskell": "hs",
    "Zig": "zig",
    "Julia": "jl",
    "Objective-C": "m mm",
    "Vue": "vue",
    "Svelte": "svelte",
    "SQL": "sql",
    "Clojure": "clj cljs",
    "OCaml": "ml",
    "Erlang": "erl",
    "Notebooks": "ipynb",
}
LANGUAGES = {extension: language for language, listed in _LANGUAGES.items() for extension in listed.split()}
_DOCUMENTS = frozenset({"md", "mdx", "rst", "txt", "adoc", "tex"})
_GENERATED = frozenset({"lock", "map", "po", "pot", "svg", "snap", "sum", "log", "csv", "tsv"})
_OTHERS = frozenset({"json", "toml", "yaml", "yml", "xml", "ini", "cfg", "html", "css", "scss", "pdf", "png", "jpg"})
_BESIDE_TESTS = re.compile(r"(?i)(^|[/_-])(fixtures|benchmarks?|benches)/")
_DOCUMENT_FOLDER = re.compile(r"(?i)(^|/)(docs?|documentation|examples?|samples?)/")
_BORROWED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]?party)/")


def kind(name: str) -> int:
    base, extension = name.rpartition("/")[2], extension_of(name)
    if extension in _GENERATED or ".min." in base or "-lock." in base or ".egg-info/" in name:
        return GENERATED
    if is_test(name) or _BESIDE_TESTS.search(name):
        return TEST
    if extension in _DOCUMENTS or _DOCUMENT_FOLDER.search(name):
        return DOCUMENT
    return SOURCE if extension in LANGUAGES and not _BORROWED.search(name) else OTHER


def is_code(name: str) -> bool:
    return extension_of(name) in LANGUAGES and extension_of(name) != "ipynb" and kind(name) != GENERATED


def order(name: str) -> tuple[int, str]:
    return kind(name), name


def looks_like_a_file(query: str) -> bool:
    known = LANGUAGES.keys() | _DOCUMENTS | _GENERATED | _OTHERS
    return bool(re.fullmatch(r"[\w./\\*-]+", query)) and extension_of(query) in known
