"""From a model's reply to the blocks of code in it, and from code to a block that a model is shown."""

import re
from collections.abc import Callable, Iterator, Sequence

from agentic_workspace.base.texts import display
from agentic_workspace.features.syntax import fences
from agentic_workspace.features.syntax.fences import Block
from agentic_workspace.features.syntax.languages import extension_of, is_markdown, language_of

_SHELLS = "bash sh shell zsh console terminal shell-session powershell pwsh ps1 bat cmd"
_FAMILIES = (
    _SHELLS,
    "python python3 py pyi pyw",
    "javascript js jsx mjs cjs node typescript ts tsx mts cts",
    "c h cc cpp cxx c++ hh hpp hxx",
    "go golang",
    "rust rs",
    "java",
    "ruby rb",
    "html htm xml svg vue svelte",
    "css scss less",
    "json jsonc json5",
    "yaml yml",
    "toml ini cfg",
    "markdown md mdx",
)
_FAMILY_OF = {label: family for family in _FAMILIES for label in family.split()}
_PROGRAM_LABELS = ("python", "py", "javascript", "js")
_FILE_NAME = r"[\w./-]*\w\.[A-Za-z]\w{0,7}|(?:[\w./-]*/)?(?:\.\w+|Makefile|Dockerfile)"
_ONLY_A_NAME = re.compile(
    rf"(?:[\s#*`/<!;>-]|\d\. )*+(?:(?i:file(?:name)?|path): *)?[*`]*+({_FILE_NAME})[\s*`:/>-]*|\s*({_FILE_NAME}):?\s*"
)
_COMMENT = re.compile(r"\s*(?:#|//|/\*|<!--|--|;)")
_COMMAND = re.compile(r"\$ |(?:pip3?|npm|npx|yarn|pnpm|python3?|node|cargo|go|git|chmod|cd|pytest|uv) +[^\s=(]|\./\w")
_IMPORT = re.compile(r"(?:import|from|use|#include) |(?:const|let|var) .*\brequire\(")
_REPLACEMENT = re.compile(r"(?ms)^<{5,9} ?SEARCH\b.*?^>{5,9} ?REPLACE\b")


def fenced(name: str, code: str) -> str:
    return display.fenced(code.rstrip(), language_of(name) or extension_of(name))


def found(name: str, reply: str, others: Sequence[str] = ()) -> list[str]:
    """The blocks that may be code for the file `name`, the likeliest first.

    `others` are the other files that the reply may be about. Code that is headed by one of their names is left out.
    """
    return _found(name, reply.replace("\r\n", "\n"), others, is_finished=True)


def until(name: str, usable: Callable[[str], bool], others: Sequence[str] = ()) -> Callable[[str], bool] | None:
    """A function that is fed a reply piece by piece, and returns True once a `usable` block has closed.

    What follows such a block is talk, which is slow to wait for. Markdown gets None, because there a bare fence may
    as well open an inner block as close the outer one.
    """
    if is_markdown(name):
        return None
    pieces: list[str] = []
    open_line = ""
    judged: set[str] = set()

    def enough(piece: str) -> bool:
        nonlocal open_line
        pieces.append(piece)
        ended, _, open_line = (open_line + piece).rpartition("\n")
        if not any(sign in ended for sign in ("```", "~~~", *others)):
            return False
        reply = "".join(pieces).replace("\r\n", "\n").rpartition("\n")[0]
        fresh = [code for code in _found(name, reply, others, is_finished=False) if code not in judged]
        judged.update(fresh)
        # More replacements may follow the first, and code follows its imports.
        return any(usable(code) for code in fresh if not (_REPLACEMENT.search(code) or _only_imports(code)))

    return enough


def commands(reply: str) -> list[str]:
    """The shell blocks, without prompts. If a block shows prompts, its other lines are output and are left out."""
    scripts = []
    for block in fences.blocks(reply.replace("\r\n", "\n")):
        if not block.is_closed or (block.label and _FAMILY_OF.get(block.label) != _SHELLS) or _is_output(block):
            continue
        lines = _typed(block.lines) if any(line.startswith("$ ") for line in block.lines) else block.lines
        scripts.append("\n".join(lines).strip())
    return [script for script in scripts if script]


def _typed(session: list[str]) -> list[str]:
    typed: list[str] = []
    for line in session:
        if line.startswith("$ ") or (typed and typed[-1].endswith("\\")):
            typed.append(line.removeprefix("$ "))
    return typed


def _found(name: str, reply: str, others: Sequence[str], is_finished: bool) -> list[str]:
    blocks = fences.blocks(reply, of_markdown=is_markdown(name), is_finished=is_finished)
    parts = [part for block in blocks for part in _by_file(block, name, others) if part.is_closed]
    suitable = [part for part in parts if _suits(part, name, others) and any(map(str.strip, part.lines))]
    suitable.sort(key=lambda block: (not _is_file(_heading(block), name), not _has_label_of(block, name)))
    if is_markdown(name):
        suitable = [block for block in suitable if _has_label_of(block, name)] or suitable
    codes = ["\n".join(block.lines) + "\n" for block in suitable]
    if _REPLACEMENT.search(reply):
        fenced_replacements = [code for code in codes if _REPLACEMENT.search(code)]
        if fenced_replacements:
            return ["".join(fenced_replacements), *(code for code in codes if code not in fenced_replacements)]
        if not any(_REPLACEMENT.search("\n".join(block.lines)) for block in blocks):
            return ["\n".join(_REPLACEMENT.findall(reply)) + "\n"]
    if is_markdown(name) and reply.lstrip().startswith("# ") and not any(_has_label_of(it, name) for it in suitable):
        return [reply.strip() + "\n"]  # The reply is the document itself.
    imports = [code for code in codes if language_of(name) and _only_imports(code)]
    rest = [code for code in codes if code not in imports]
    return ["\n".join([*imports, code]) for code in rest] or codes


def _by_file(block: Block, name: str, others: Sequence[str]) -> Iterator[Block]:
    """Splits a block at the lines that hold only a file's name. Each part gets that name as its caption."""
    caption, start = block.caption, 0
    for number, line in enumerate(block.lines):
        named = _only_name(line)
        is_first = not any(map(str.strip, block.lines[start:number])) if named else False
        if not named or not _heads_a_file(line, name, is_first):
            continue
        if _is_file(named, name) or any(_is_file(named, other) for other in others):
            if not is_first:
                yield block._replace(caption=caption, lines=block.lines[start:number], is_closed=True)
            caption, start = named, number + 1
    yield block._replace(caption=caption, lines=block.lines[start:])


def _heads_a_file(line: str, name: str, is_first: bool) -> bool:
    """In a list of files, or in a document, a file's name may well be content."""
    if is_markdown(name):
        return is_first and _is_file(_only_name(line), name)
    if _COMMENT.match(line):
        return line == line.lstrip()
    is_list = name.endswith(("ignore", ".txt", ".in"))
    return is_first and (not is_list or _is_file(_only_name(line), name))


def _only_name(line: str) -> str:
    match = _ONLY_A_NAME.fullmatch(line) if len(line) < 200 else None
    return (match[1] or match[2]) if match else ""


def _heading(block: Block) -> str:
    """The file that a block is expressly said to be."""
    in_fence = re.search(_FILE_NAME, block.info[:200])
    return in_fence[0] if in_fence else _only_name(block.caption)


def _is_file(said: str, name: str) -> bool:
    return bool(said) and (f"/{name}".endswith(f"/{said}") or said.endswith(f"/{name}"))


def _has_label_of(block: Block, name: str) -> bool:
    extension = extension_of(name)
    return bool(block.label) and _FAMILY_OF.get(block.label, block.label) == _FAMILY_OF.get(extension, extension)


def _is_output(block: Block) -> bool:
    return block.label in ("output", "log") or bool(re.fullmatch(r"(?i)\W*(?:\w+ )?output\W*", block.caption))


def _suits(block: Block, name: str, others: Sequence[str]) -> bool:
    heading = _heading(block)
    if heading and (_is_file(heading, name) or extension_of(heading) in _FAMILY_OF or heading in others):
        return _is_file(heading, name) and not _is_command(block, name)
    mentioned = re.findall(_FILE_NAME, block.caption[:300])
    is_for_another = any(_is_file(said, other) for said in mentioned for other in others)
    if is_for_another and not any(_is_file(said, name) for said in mentioned):
        return False
    if _has_label_of(block, name):
        return not _is_command(block, name)
    if _is_output(block) or _is_command(block, name):
        return False
    if extension_of(name) in _FAMILY_OF:
        return block.label not in _FAMILY_OF
    return block.label not in _PROGRAM_LABELS or not extension_of(name)  # Else it is a program that writes the file.


def _is_command(block: Block, name: str) -> bool:
    """Whether the block tells the user what to type. For a script, that is a block that runs or prepares it."""
    lines = [line for line in block.lines if line.strip() and not line.startswith("#")]
    if not lines or block.lines[0].startswith("#!") or _REPLACEMENT.search("\n".join(lines)):
        return False
    base = name.rpartition("/")[2]
    if all(base in line for line in lines) and _FAMILY_OF.get(block.label) == _SHELLS:
        return True
    if _FAMILY_OF.get(extension_of(name)) == _SHELLS or not extension_of(name):
        return all(base in line and _COMMAND.match(line) for line in lines)
    return not _has_label_of(block, name) and bool(_COMMAND.match(lines[0]))


def _only_imports(code: str) -> bool:
    return all(_IMPORT.match(line) for line in code.split("\n") if line.strip())
