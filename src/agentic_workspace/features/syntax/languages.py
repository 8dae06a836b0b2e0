"""The languages that tree-sitter parses for us. A grammar is loaded when it is first needed."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Parser

EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c",
    # A header may be either, and the C++ grammar reads nearly all C.
    "cpp": "cc cpp cxx c++ h hh hpp hxx",
}
SCRIPTS = ("javascript", "typescript", "tsx")
_BY_EXTENSION = {extension: language for language, listed in EXTENSIONS.items() for extension in listed.split()}


def extension_of(name: str) -> str:
    """In lower case, without its dot."""
    _, dot, extension = name.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def language_of(name: str) -> str | None:
    """A key of `EXTENSIONS`, or None for a file that we have no grammar for."""
    return _BY_EXTENSION.get(extension_of(name))


def is_markdown(name: str) -> bool:
    return extension_of(name) in ("md", "mdx", "markdown")


@cache
def grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def parser(language: str) -> "Parser":
    """A new parser each time: they are cheap, and one cannot be shared between threads."""
    from tree_sitter import Parser

    return Parser(grammar(language))
