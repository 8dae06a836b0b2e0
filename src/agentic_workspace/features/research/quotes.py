"""Finds quotations, and tells whether a source really has them.

Letter case, spacing, commas, typographic marks and Markdown are ignored. Words, numbers and signs are not.
"""

import re
import unicodedata

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# A quotation opens after a space or a colon. After a bracket or an equals sign it is a string in code.
_QUOTED = re.compile(
    r"""(?<![^\s:—–*])(?:"([^"]+)"|'(\S+ \S+ \S+ (?:[^'\n]|'(?=\w))+)'(?!\w))|\("([^"]+ [^"]+ [^"]+)"\)"""
    r"|„([^“”]+)[“”]|“([^”]+)”|«([^»]+)»|「([^」]+)」|^> ?(.+)",
    re.MULTILINE,
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)+|[{_UNSPACED}]|[^\W_{_UNSPACED}]+|[-+=<>%$€£!/&]")
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys("*`\\"))
_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")


def found_in(note: str) -> list[str]:
    masked = _CODE.sub(lambda code: re.sub("[\"'>“”]", "_", code[0]), note)
    quoted = (note[slice(*found.span(found.lastindex or 0))].strip() for found in _QUOTED.finditer(masked))
    return list(dict.fromkeys(quote for quote in quoted if any(map(str.isalnum, quote))))


def missing(quotes: list[str], source: str) -> list[str]:
    """An ellipsis stands for any gap, so the parts must be there in order."""
    whole = _tokens(source) if quotes else ""
    return [quote for quote in quotes if not _has(whole, quote)]


def _has(whole: str, quote: str) -> bool:
    position = 0
    for part in map(_tokens, _GAP.split(quote)):
        if part.strip():
            if (position := whole.find(part, position)) < 0:
                return False
            position += len(part) - 1
    return position > 0


def _tokens(text: str) -> str:
    text = re.sub(r"\]\(https?://[^)\s]{0,500}\)|(?m:^(?:> |[ ]{0,16}- ))", " ", text)
    return f" {' '.join(_TOKEN.findall(unicodedata.normalize('NFKC', text).translate(_DASHES).casefold()))} "
