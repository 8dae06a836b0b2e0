"""A response's bytes as text: by its byte-order mark, then its header, then its own declaration, then a guess."""

import codecs
import re

from agentic_workspace.texts import text

_DECLARED = re.compile(rb"""(?i)<(?:meta[^>]{0,200}?charset|\?xml[^>]{0,60}?encoding)\s*=\s*["']?\s*([\w:.-]+)""")
# On the web these names stand for their supersets (the WHATWG Encoding standard).
_MEANT = {"iso8859-1": "cp1252", "ascii": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030"}
_MEANT |= {"euc_kr": "cp949", "iso8859-9": "cp1254", "big5": "big5hkscs", "utf-16": "utf-16-le"}
_LABELS = {"windows-31j": "cp932", "x-sjis": "cp932", "windows-874": "cp874", "iso-8859-8-i": "iso8859-8"}
_NO_CHARSETS = ("idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape", "utf-7")


def decode(body: bytes, content_type: str) -> str | None:
    """None for what is no text."""
    header = re.search(r"""(?i)charset\s*=\s*["']?([\w:.-]+)""", content_type)
    codec = _codec(header[1]) if header else ""
    if not codec and "plain" not in content_type and (declared := _DECLARED.search(body[:8192])):
        codec = _codec(declared[1].decode())
        codec = "utf-8" if codec.startswith("utf-16") else codec  # The declaration itself was readable as ASCII.
    marked = body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    binary = b"\0" in body[:8192] and not codec.startswith(("utf-16", "utf-32"))
    if codec and not marked and not binary:
        return body.decode(codec, "replace")
    guess = text.sniff(body)
    return body[len(guess.bom) :].decode(guess.name, "replace") if guess else None


def _codec(label: str) -> str:
    try:
        name = codecs.lookup(_LABELS.get(label.lower(), label)).name
        b"a".decode(name, "ignore")  # Refuses codecs such as zlib, which are not for text.
    except (LookupError, UnicodeError):
        return ""
    return "" if name in _NO_CHARSETS else _MEANT.get(name, name)
