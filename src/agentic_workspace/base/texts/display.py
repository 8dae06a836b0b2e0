"""Makes text from a model, a file or a command safe to send and to show."""

import re

_SURROGATES = re.compile("[\ud800-\udfff]")
# Controls, and the invisible characters that reorder or hide what follows them.
_DISGUISES = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\u115f\u1160\u3164\uffa0\U000e0000-\U000e007f\ud800-\udfff]"
)
_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)


def sendable(text: str) -> str:
    """Without lone surrogates, which no UTF-8 stream can carry."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def visible(text: str) -> str:
    """For a person who decides on it: every control or direction character is spelled out."""
    return _DISGUISES.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def visible_line(text: str) -> str:
    return visible(text).replace("\n", "<U+000A>")


def without_escapes(text: str) -> str:
    """What a program printed, less its codes for a terminal."""
    return _ESCAPES.sub("", text)


def without_passwords(text: str) -> str:
    """A token may stand in an address's user name too."""
    return re.sub(r"(?i)(https?://)[^/\s]*@|(://)[^/\s:]*:[^/\s]*@", r"\1\2", text)


def without_login(address: str) -> str:
    """For an address that stands alone. In running text a space would end it, but here a password may hold one."""
    return re.sub(r"^(\w+://)[^/]*@", r"\1", address)


def fenced(text: str, language: str = "") -> str:
    """A Markdown block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
