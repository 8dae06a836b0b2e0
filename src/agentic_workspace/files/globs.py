"""Globs, as git reads them, turned into regular expressions that cannot run away."""

import re

_TOKEN = re.compile(r"\\(.)|\[([!^]?+)(\]?+(?:\[:\w+:\]|\\.|[^\]])*+)\]|(.)", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "space": r"\s",
    "blank": r" \t",
    "xdigit": "0-9a-fA-F",
    "punct": r"!-/:-@\[-`{-~",
}


def translate(glob: str) -> str:
    """For `fullmatch` with DOTALL against a path. `*` stays within one name and `**` spans folders.

    Between two wildcards the first fit is as good as any, so each is atomic and nothing is tried twice.
    """
    runs = [""]
    *folders, last = glob.split("/")
    for folder in folders:
        if folder == "**":
            runs.append("")
        else:
            runs[-1] += _name(folder) + "/"
    runs[-1] += ".+" if last == "**" else _name(last)
    return _joined(runs, "(?:[^/]*/)*")


def _name(glob: str) -> str:
    runs = [""]
    for escaped, negated, members, plain in _TOKEN.findall(glob):
        if plain == "*":
            runs.append("")
        elif plain or escaped:
            runs[-1] += "[^/]" if plain == "?" else re.escape(plain or escaped)
        else:
            listed = "".join(_member(*found) for found in _MEMBER.findall(members))
            runs[-1] += f"(?!/)[{'^' if negated else ''}{listed}]" if listed else "(?!)"
    return _joined(runs, "[^/]*")


def _member(named: str, low: str, high: str) -> str:
    if named:
        return _CLASSES.get(named, "")
    return f"{re.escape(low)}-{re.escape(high)}" if high > low else re.escape(low)


def _joined(runs: list[str], wildcard: str) -> str:
    middle = "".join(f"(?>{wildcard}?{run})" for run in runs[1:-1] if run)
    return runs[0] + middle + (wildcard + runs[-1] if runs[1:] else "")
