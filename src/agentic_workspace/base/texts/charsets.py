"""The encoding of text that has no byte-order mark and is not UTF-8.

A wrong guess never changes a byte outside an edit, but it garbles what is read and what is added.
"""

import codecs
import re
from functools import lru_cache

SAMPLE_BYTES = 32_000
_CANDIDATES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949", "utf-8", "utf-16-le", "utf-16-be"),
)
_ODDS = {"cp1252": 1.5}
"""A few accents fit several code pages alike, and this one is by far the most used."""
_DECLARABLE = re.compile(
    r"iso8859-\d+|cp125\d|cp9(32|49|50)|cp437|cp85\d|koi8-.|shift_jis|euc_..|gb(k|2312|18030)|big5"
)
_DECLARATION = re.compile(rb"""(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w]+)|<\?xml[^>]*encoding=["']([-\w]+)""")


def declared(data: bytes) -> str:
    """The legacy encoding that a coding comment or an XML declaration names. Python and XML parsers will obey it."""
    if not (found := _DECLARATION.match(data[:300])):
        return ""
    try:
        name = codecs.lookup((found[1] or found[2]).decode()).name
    except LookupError:
        return ""
    return name if _DECLARABLE.fullmatch(name) else ""


@lru_cache(maxsize=16)
def guess(sample: bytes, among: tuple[str, ...] = _CANDIDATES) -> str:
    """Nothing, if it is no text at all."""
    import chardet

    ranked = chardet.detect_all(sample, ignore_threshold=True, include_encodings=among, compat_names=False)
    name = max(ranked, key=lambda each: each["confidence"] * _ODDS.get(each["encoding"] or "", 1))["encoding"]
    return codecs.lookup(name).name if name else ""
