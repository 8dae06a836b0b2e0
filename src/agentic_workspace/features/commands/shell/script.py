"""The text that bash is given for a line."""

import os
import re
import secrets
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.shell.parsing import COMPOUND, Line, Part
from agentic_workspace.spawn import programs, running

DRAINED_BYTES = 1_000_000
FOREGROUND_ENDED = "The part of the line that is not in the background ended"
_OPTIONS = "set -o pipefail; shopt -s globstar 2>/dev/null"
# A reader such as `head` leaves early, which kills the writer and hides how it would have ended. So the rest is read
# and dropped. Past a limit the pipe does close, and a marker file tells the writer that its death was no failure.
_PIPES = f"""_reads() {{ "$@"; local code=$?
  (( $(command head -c {DRAINED_BYTES} | command wc -c) < {DRAINED_BYTES} )) || : >"$_closed"; return $code; }}
_feeds() {{ "$@"; local code=$?
  [[ $code = 141 || -e $_closed || $code$1 = 1grep || $code$1 = 1rg ]] || return $code; }}
trap '[[ ! -e $_closed ]] || command rm "$_closed"' EXIT""".replace("\n", "; ")
_STOPS_EARLY = re.compile(r"-\w*[qml]\w*|--(?:quiet|max-count.*)")


def bash(root: Path) -> str:
    if sys.platform == "win32":
        # The bash.exe on PATH is WSL's, which sees other files and programs.
        git = programs.own_program("git", root)
        beside = (folder / "bin/bash.exe" for folder in Path(git).parents[:3]) if git else ()
        found, cure = next((str(path) for path in beside if path.is_file()), None), "Git for Windows"
    else:
        found, cure = programs.own_program("bash", root), "bash"
    if not found:
        way = f"Send one command as a list of words, or ask the user to install {cure}."
        raise Refusal("UNAVAILABLE", f"This line needs bash, and there is none. {way}")
    return found


def argv(root: Path, text: str) -> list[str]:
    return [bash(root), "--noprofile", "--norc", "-c", text]


def check_syntax(root: Path, line: Line) -> None:
    """Bash runs a line as far as it can read it, so it is first asked only to read."""
    done = running.run([bash(root), "-n"], cwd=os.path.abspath(os.sep), env={}, timeout=10, input=line.source)
    if done.exit_code:
        said = clip(done.stderr.decode(errors="replace").partition(": ")[2], 200)
        raise Refusal("INVALID_INPUT", f"bash cannot read that, so nothing ran: {said}")


def text(line: Line, start: int, end: int, lead: Sequence[str], *, outlasts: bool = False) -> str:
    """Those bytes of the line, after the commands in `lead`. Its lines keep their numbers in bash's messages."""
    pieces, done = list[str](), start
    for part in sorted(line.parts, key=lambda part: part.at):
        if start <= part.at < end and (wrappers := _wrappers(part)):
            pieces += line.source[done : part.at].decode(), wrappers
            done = part.at
    pipes = [f"_closed=${{TMPDIR:-/tmp}}/closed-{secrets.token_hex(8)}", _PIPES] if pieces else []
    body = "".join([*pieces, line.source[done:end].decode()]).strip()
    return "; ".join([_OPTIONS, *pipes, *lead, _outlasting(body) if outlasts else body])


def _outlasting(text: str) -> str:
    """A script that ends only when all that `text` left in the background has ended.

    Each such process inherits a pipe as descriptor 9, and `cat` waits until the last one has closed it.
    """
    said = f'code=$?; echo "{FOREGROUND_ENDED} with exit $code." >&2; exit $code'
    return f"{{ {{ ( {text}\n); {said}; }} 9>&1 >&8 | command cat; }} 8>&1"


def exports(variables: Mapping[str, str | None]) -> list[str]:
    return [
        f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}" for name, value in variables.items()
    ]


def stand_in(name: str, words: Sequence[str]) -> str:
    return f'{name}() {{ {shlex.join(words)} "$@"; }}'


def _wrappers(part: Part) -> str:
    if part.name in ("", COMPOUND, "time", "!"):
        return ""
    stops = part.name == "head" or (part.name == "grep" and any(map(_STOPS_EARLY.fullmatch, part.words)))
    return ("_feeds " if part.feeds else "") + ("_reads " if part.is_fed and stops else "")
