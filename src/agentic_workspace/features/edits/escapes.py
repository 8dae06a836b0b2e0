"""Some hosts show a model its results as escaped JSON, and the model copies the escapes into its edits."""

import json
import re
import textwrap

from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax.check import new_error

_ESCAPE = re.compile(r"""\\([ntr"'`\\$/])""")
_STRING = re.compile(r'(?<!\\)"(?:[^"\\\n]|\\[^"])*"')
_MEANINGS = {"n": "\n", "t": "\t", "r": "\r"}
NOTE = "The new text was escaped once too often, and was written without those escapes."


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _MEANINGS.get(escape[1], escape[1]), text)


def like_search(sent: str, matched: str, new: str) -> str:
    """The new text of a `replace` whose search text was `sent` with escapes, and `matched` without them."""
    while sent != matched and sent != unescaped(sent):
        kinds = set(_ESCAPE.findall(sent))
        plain_too = any(_MEANINGS.get(kind, kind) in _ESCAPE.sub("", new) for kind in kinds - {"\\"})
        if plain_too and not _ESCAPE.search(_STRING.sub("", new)):
            return new  # It was sent as it is meant: its only escapes are those of its own string literals.
        if plain_too:
            message = "search matched only without its backslashes, and replace is escaped in some places only."
            raise Refusal("INVALID_INPUT", f"{message} Nothing was written. Send both as they stand in the file.")
        sent, new = unescaped(sent), unescaped(new)
    return new


def in_place(name: str, text: str, place: tuple[int, int], new: str) -> str:
    """One line of `new` text for a `place` in `text`, without its escapes if only they break the syntax."""
    if "\n" in new.rstrip("\r\n") or (plain := unescaped(new)) == new:
        return new
    as_sent, as_plain = (text[: place[0]] + each + text[place[1] :] for each in (new, plain))
    return plain if new_error(name, text, as_sent) and not new_error(name, text, as_plain) else new


def of_code(name: str, new: str, old: str = "") -> str:
    """`new` without its escapes, where it is plainly a JSON string's inside: then it is one line, and does not parse.

    Where no parser can tell, it must be `old`'s own lines that it joins with escapes.
    """
    if "\n" in new.strip() or not re.search(r'\\[n"]', new):
        return new
    try:
        plain: str = json.loads(f'"{new.strip(chr(10))}"', strict=False)
    except ValueError:
        return new
    if new_error(name, None, new.strip()) and not new_error(name, None, textwrap.dedent(plain)):
        return plain
    known = {line for line in map(str.strip, old.splitlines()) if len(line) > 3}
    copied = known.intersection(map(str.strip, plain.split("\n")))
    return plain if len(copied) > 1 and new.strip() not in old else new
