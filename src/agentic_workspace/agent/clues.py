"""What a text spells out about code: identifiers, calls, literals and stack frames. No clue depends on a language."""

import re

from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.ranking import STOP_WORDS

MAX_FRAMES = 12
_NAME = r"[A-Za-z_$][\w$]*"
_SHAPED_LIKE_CODE = re.compile(r"\b(?:\w*_\w+|[a-z]+[A-Z]\w*|[A-Z]+[a-z]+[A-Z]\w*)\b")
_CALL = re.compile(rf"({_NAME})\(")
_FLAT = r""""[^"\n]*"|'[^'\n]*'|[^()"'\n]"""
_ARGUMENTS = rf"\((?:{_FLAT}|\((?:{_FLAT}|\((?:{_FLAT})*+\))*+\))*+\)"
_WHOLE_CALL = re.compile(rf"(?<![\w.$]){_NAME}(?:\.{_NAME})*+{_ARGUMENTS}(?:\.{_NAME}(?:{_ARGUMENTS})?)*")
_IN_BACKTICKS = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_DOTTED = re.compile(rf"(?<![\w./]){_NAME}(?:\.{_NAME})+")
_LITERAL = re.compile(r"""(?<![\w"'])(?:"([^"\n]*)"|'([^'\n]*)')|(?<![\w.])(-?\d+(?:\.\d+)?)(?!\w)""")
_PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line (\d+)(?:, in (\w+))?')
_QUOTED_LINE = re.compile(r'(?m)^ *File "[^"\n]+", line \d+.*\n +(?!File ")(\S.*?)\s*$')
_ERROR_NAME = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_OTHER_FRAME = re.compile(r"(?:at (?:\S+\.)?([\w$]+) \()?([^\s():'\"]+\.[A-Za-z]\w*)[:(](\d+)")


def code_words(text: str) -> list[str]:
    """The names that are written as code: in backticks, before a bracket, with a dot, or in snake or camel case."""
    quoted = " ".join(_IN_BACKTICKS.findall(text) + _DOTTED.findall(text))
    return list(dict.fromkeys([*called(text), *_SHAPED_LIKE_CODE.findall(text), *re.findall(_NAME, quoted)]))


def called(text: str) -> list[str]:
    return _CALL.findall(text)


def whole_calls(text: str) -> list[str]:
    """The calls that are written out with their arguments, to a depth of three."""
    return _WHOLE_CALL.findall(text)


def in_backticks(text: str) -> list[str]:
    return _IN_BACKTICKS.findall(text)


def literals(text: str) -> list[str]:
    """Numbers, and strings without their quotes."""
    return [found[found.lastindex or 0] for found in _LITERAL.finditer(text)]


def error_names(text: str) -> set[str]:
    return set(_ERROR_NAME.findall(text))


def traceback_lines(text: str) -> list[str]:
    """The lines of code that a Python traceback quotes, the outermost first."""
    return _QUOTED_LINE.findall(text)[:MAX_FRAMES]


def has_word(text: str, word: str) -> bool:
    return bool(word) and bool(re.search(_whole(word), text))


def count_word(text: str, word: str) -> int:
    return len(re.findall(_whole(word), text))


def _whole(word: str) -> str:
    return rf"(?<!\w){re.escape(word)}(?!\w)"


def speaks_of(text: str, class_name: str) -> bool:
    """People say "results" where they mean the class `Result`."""
    forms = {class_name.lower(), f"{class_name.lower()}s"} - STOP_WORDS
    return class_name[:1].isupper() and any(has_word(text.lower(), form) for form in forms)


def frames(sources: Sources, text: str) -> list[tuple[str, int]]:
    """The project's files and lines in a traceback or a compiler's errors, the innermost first.

    The text may come from another machine or another version, so a path is matched by its end, and the function's name
    counts for more than the line number.
    """
    found = list(reversed(_PYTHON_FRAME.findall(text)))
    found += [(path, line, function) for function, path, line in _OTHER_FRAME.findall(text)]
    places = []
    for path, line, function in found[: 5 * MAX_FRAMES]:
        if file := _file_ending_like(sources, path):
            places.append((file, _line_in(sources, file, int(line), function)))
    return list(dict.fromkeys(places))[:MAX_FRAMES]


def _file_ending_like(sources: Sources, path: str) -> str:
    parts = path.replace("\\", "/").split("/")
    for start in range(len(parts)):
        end = "/".join(parts[start:])
        if matches := [name for name in sources.names if name == end or name.endswith(f"/{end}")]:
            is_only_a_namesake = start == len(parts) - 1 and start > 0 and all("/" in name for name in matches)
            return "" if is_only_a_namesake and matches[1:] else min(matches, key=len)
    return ""


def _line_in(sources: Sources, file: str, line: int, function: str) -> int:
    namesakes = [each for each in sources.definitions(file) if each.name == function]
    if not namesakes or any(each.first <= line <= each.last for each in namesakes):
        return min(line, len(sources.lines(file)))
    return min(namesakes, key=lambda each: abs(each.line - line)).line
