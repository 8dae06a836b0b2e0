"""Bytes to text and back, without losing any."""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE_BYTES = 32_000
_LEAD_BYTES = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


class Encoding(NamedTuple):
    name: str
    """A Python codec that neither reads nor writes a byte-order mark."""
    bom: bytes = b""

    @property
    def errors(self) -> str:
        """The error handler under which what does not decode survives a round trip."""
        return "surrogatepass" if self.name.startswith(("utf-16", "utf-32")) else "surrogateescape"


class Text(NamedTuple):
    text: str
    """Without the byte-order mark, with its line ends as they are. Bytes that do not decode are lone surrogates."""
    encoding: Encoding


class Span(NamedTuple):
    """`new` takes the place of the characters from `start` up to `end`."""

    start: int
    end: int
    new: str


def marked(data: bytes) -> Encoding | None:
    """The encoding that a byte-order mark names."""
    return next((Encoding(name, bom) for bom, name in _BOMS if data.startswith(bom)), None)


def sniff(data: bytes, *, whole: bool = True) -> Encoding | None:
    """The encoding of a file, or of its start when not `whole`. None for a binary.

    A byte-order mark decides, then UTF-8, and then chardet. A wrong guess garbles what is read and what is added, but
    never changes a byte outside an edit.
    """
    if encoding := marked(data):
        return encoding
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=whole)
    except UnicodeDecodeError as error:
        # Much plain ASCII in front would only dilute the evidence. An even offset keeps UTF-16 in step.
        start = max(0, error.start - _LEAD_BYTES) // 2 * 2
        return _guess(data[start : start + _SAMPLE_BYTES])
    if b"\0" not in data[:_SAMPLE_BYTES]:
        return Encoding("utf-8")
    # UTF-16 and many binaries are valid UTF-8 too.
    guess = _guess(data[:_SAMPLE_BYTES])
    return Encoding("utf-8") if guess and not guess.name.startswith("utf-") else guess


def _guess(sample: bytes) -> Encoding | None:
    import chardet

    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    # Python's Shift-JIS codec reads a backslash as a yen sign. Without it, chardet answers cp932, which does not.
    found = chardet.detect(
        sample, encoding_era=eras, exclude_encodings=["shift_jis_2004"], prefer_superset=True, compat_names=False
    )
    return Encoding(codecs.lookup(found["encoding"]).name) if found["encoding"] else None


def is_guessed(encoding: Encoding) -> bool:
    return not encoding.bom and encoding.name != "utf-8"


def decode(data: bytes) -> Text | None:
    """None for a binary."""
    if (encoding := sniff(data)) is None:
        return None
    try:
        return Text(data[len(encoding.bom) :].decode(encoding.name, encoding.errors), encoding)
    except UnicodeDecodeError:
        return None  # UTF-16 or UTF-32 that is cut off inside a character.


def apply(text: str, spans: Sequence[Span]) -> str:
    """`spans` are in order and do not overlap."""
    parts: list[str] = []
    position = 0
    for span in spans:
        parts += text[position : span.start], span.new
        position = span.end
    return "".join([*parts, text[position:]])


def spliced(data: bytes, decoded: Text, spans: Sequence[Span]) -> bytes:
    """`data` with `spans` of its text replaced. Raises UnicodeEncodeError for text that its encoding cannot hold.

    The bytes between spans are copied, never encoded again: Shift-JIS, for one, has two spellings of some characters.
    """
    text, encoding = decoded
    parts, position, offset = [encoding.bom], 0, len(encoding.bom)
    for span in spans:
        kept = _size(text[position : span.start], data, offset, encoding)
        parts += data[offset : offset + kept], _encode_new(span.new, text[span.start : span.end], encoding)
        offset += kept + _size(text[span.start : span.end], data, offset + kept, encoding)
        position = span.end
    return b"".join([*parts, data[offset:]])


def _size(piece: str, data: bytes, offset: int, encoding: Encoding) -> int:
    """The bytes that `piece` takes up from `offset`. In EUC, a character's second spelling may be the longer one."""
    size = len(shortest := piece.encode(encoding.name, encoding.errors))
    while not data.startswith(shortest, offset) and offset + size < len(data):
        if (read := data[offset : offset + size].decode(encoding.name, encoding.errors)) == piece:
            break
        size += max(1, len(piece) - len(read))
    return size


def _encode_new(new: str, old: str, encoding: Encoding) -> bytes:
    """An undecodable byte may be carried over from the old text, but not brought in."""
    for mark in "¥‾":  # Japanese codecs would write these as a backslash and a tilde.
        if mark in new and mark.encode(encoding.name, "ignore") in (b"\\", b"~"):
            raise UnicodeEncodeError(encoding.name, mark, 0, 1, "not in this encoding")
    try:
        return new.encode(encoding.name)
    except UnicodeEncodeError:
        if set(_SURROGATE.findall(new)) <= set(_SURROGATE.findall(old)):
            return new.encode(encoding.name, encoding.errors)
        raise


def line_break(text: str) -> str:
    """The character that ends each of the lines of `text`."""
    return "\r" if "\n" not in text and "\r" in text else "\n"


def split_lines(text: str) -> list[str]:
    """Lines with their ends, as every tool numbers them. A lone CR ends a line only in a file with no LF."""
    return re.findall(r"[^\n]*\n|[^\n]+" if "\n" in text else r"[^\r]*\r|[^\r]+", text)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def numbered(number: int, line: str) -> str:
    """A line as a model is shown it."""
    return f"{number}|" + line.rstrip("\r\n")
