"""The operations on a file's text."""

from dataclasses import replace as replaced

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.edits import escapes, guards, patches, paths, replacing
from agentic_workspace.features.edits.draft import Document, Draft, count_lines
from agentic_workspace.features.edits.endings import Endings
from agentic_workspace.features.edits.hunks import Placer
from agentic_workspace.features.edits.notebooks import Notebook, is_notebook
from agentic_workspace.features.syntax import fences, merging
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.features.syntax.likeness import normal
from agentic_workspace.features.syntax.merging import Ambiguous, Unplaceable
from agentic_workspace.files import diffs

SHRINKS_FROM_LINES = 20


def shrinkage(name: str, old: str, new: str) -> str:
    """What the ceiling holds against a new text, or nothing."""
    if old.strip() and not new:
        return f"empty {name}"
    before, after = count_lines(old), count_lines(new)
    return f"cut {name} from {before:,} lines to {after:,}" if SHRINKS_FROM_LINES <= before > 2 * after else ""


def create(draft: Draft, path: str, content: str, overwrite: bool = False, expected: str = "") -> None:
    if (path := draft.unquoted(path)).rstrip().endswith(("/", "\\")):
        raise Refusal(
            "INVALID_INPUT", f"{clip(path)} names a folder. Name a file, or: {hint('edit', 'mkdir', path=path)}"
        )
    name = draft.overlay.writable(draft.overlay.place(path))
    if not (state := draft.overlay.state(name)).exists:
        return draft.write_new(name, _cleaned(draft, name, "", content))
    if state.kind != "file" or not overwrite:
        way = f"To change it, use replace or rewrite after: {hint('inspect', 'read', path=name)}"
        raise Refusal(
            "ALREADY_EXISTS", f"{clip(name, 200)} already exists. {way if state.kind == 'file' else ''}".strip()
        )
    draft.expect(name, expected)
    draft.destroys.append(f"overwrite {name}")
    try:
        document = draft.open(path)
    except Refusal as refusal:
        if refusal.code not in ("UNSUPPORTED", "TOO_LARGE"):
            raise
        return draft.write_new(name, content)
    return _set_text(draft, document, content)


def rewrite(draft: Draft, path: str, content: str, expected: str = "") -> None:
    if not draft.overlay.state(name := draft.overlay.writable(draft.overlay.place(path, near=True))).exists:
        if (meant := draft.workspace.without_own_name(name)) not in ("", ".") and not _exists(
            draft, name.split("/")[0]
        ):
            message = f"{clip(name, 200)} does not exist. Did you mean {clip(meant, 200)}?"
            raise Refusal("NOT_FOUND", f"{message} For a new file, use create.")
        return create(draft, path, content) if not expected else draft.expect(draft.open(path).name, expected)
    document = draft.open(path, expected)
    if not expected and not draft.known(document.name) and _notebook(document, required=False):
        way = "Use replace for text in a cell, or give cell to rewrite a whole one."
        raise Refusal("READ_REQUIRED", f"{clip(document.name, 200)} is a notebook, which is read as cells. {way}")
    if not expected:
        draft.require_read(document, 1, document.lines, whole=True)
    if cut := shrinkage(document.name, document.text, content if content.strip() else ""):
        draft.destroys.append(cut)
    return _set_text(draft, document, content)


def _cleaned(draft: Draft, name: str, old: str, content: str, line: int = 1) -> str:
    if (plain := escapes.of_code(name, content, old)) != content:
        draft.notes.append(escapes.NOTE)
    if line <= 1 and not old.lstrip().startswith(("```", "~~~")) and (bare := fences.unwrapped(name, plain)) != plain:
        draft.notes.append("The Markdown fence around the new text was not written.")
        plain = bare
    return guards.clean(name, old, plain, draft.notes, line)


def define(draft: Draft, path: str, content: str, expected: str = "") -> None:
    """Puts the functions and classes in `content` in place of those with their names, or adds them."""
    document = draft.open(path, expected)
    name, endings = document.name, Endings(document.text)
    if not language_of(name):
        message = f"define needs a language that can be parsed here, and {clip(name, 200)} is in none."
        raise Refusal("UNSUPPORTED", f"{message} Use replace or rewrite.")
    code = _cleaned(draft, name, document.text, endings.plain(content), 0)
    try:
        new = merging.merge_definitions(name, endings.plain(document.text), code)
    except Ambiguous as why:
        raise Refusal(
            "AMBIGUOUS_MATCH", f"Nothing was written: {why}. Send it inside its class, or use replace."
        ) from None
    except Unplaceable as why:
        raise Refusal("INVALID_INPUT", f"The new code was not written: {why}.") from None
    written = normal(new)
    if left_out := [line for line in code.split("\n") if normal(line).strip(",{}") not in written]:
        draft.notes.append(f"Not written as sent: {some(left_out, 3)}. For exact text, use replace or append.")
    if cut := shrinkage(name, document.text, new):
        draft.destroys.append(cut)
    draft.edit(document, endings.fit(0, len(document.text), new))


def _set_text(draft: Draft, document: Document, content: str) -> None:
    content = _cleaned(draft, document.name, document.text, content)
    content = content.removeprefix("\ufeff") if document.decoded.encoding.bom else content
    draft.edit(document, Endings(document.text).fit(0, len(document.text), content))
    draft.wrote_all(document.name)


def replace(draft: Draft, path: str, search: str, new: str, every: bool, cell: int = 0, expected: str = "") -> None:
    document = draft.open(path, expected)
    if notebook := _notebook(document, required=bool(cell)):
        return draft.edit(document, notebook.replace(search, new, every, cell, draft.notes))
    spans = replacing.replacements(document.name, document.text, search, new, every, draft.notes)
    return draft.edit(document, spans, needs_seen=False)


def splice(draft: Draft, path: str, first: int, last: int, content: str, expected: str = "") -> None:
    document = draft.open(path, expected)
    name, endings = document.name, Endings(document.text)
    lines = diffs.lines(document.text, endings.mark)
    if _notebook(document, required=False):
        raise Refusal("INVALID_INPUT", f"{clip(name, 200)} is a notebook. Use replace, or give cell instead of lines.")
    if not expected and (seen := draft.known(name)) and seen.sha256 != draft.overlay.state(name).sha256:
        draft.require_read(document, 1, len(lines), whole=True)
    if not (1 <= first <= last + 1 and last <= len(lines)):
        message = f"{clip(name, 200)} has {count(len(lines), 'line')}, so {first}-{last} is no range in it."
        way = f"To insert, set end_line to start_line - 1. See the lines: {hint('inspect', 'read', path=name)}"
        raise Refusal("INVALID_INPUT", f"{message} {way}")
    if not expected:
        # To insert, a line beside the gap must be known.
        beside = min(first, len(lines)) if not last or (seen and seen.covers(first, first)) else last
        draft.require_read(document, *((first, last) if first <= last else (beside, beside)))
    start = sum(map(len, lines[: first - 1]))
    end = start + sum(map(len, lines[first - 1 : last]))
    inner = start, start + len(document.text[start:end].rstrip("\r\n"))
    if (plain := escapes.in_place(name, document.text, inner, content)) != content:
        draft.notes.append(escapes.NOTE)
    content = guards.clean(name, document.text, plain, draft.notes, first)
    draft.edit(document, _as_lines(endings, start, end, content))
    if name in draft.seen:
        draft.seen[name] = draft.seen[name].adding((first, first + count_lines(content) - 1))


def append(draft: Draft, path: str, content: str, expected: str = "") -> None:
    if not draft.overlay.state(draft.overlay.place(path, near=True).name).exists:
        return rewrite(draft, path, content, expected)
    document = draft.open(path, expected)
    if _notebook(document, required=False):
        raise Refusal("INVALID_INPUT", f"{clip(document.name, 200)} is a notebook. Use insert, with cell.")
    content = _cleaned(draft, document.name, document.text, content, document.lines + 1)
    end = len(document.text)
    return draft.edit(document, _as_lines(Endings(document.text), end, end, content))


def _as_lines(endings: Endings, start: int, end: int, content: str) -> list[Span]:
    """`content` as whole lines, in a file that ends with a line end only if it did before."""
    text = endings.text
    content = endings.plain(content)
    if content and not content.endswith("\n"):
        content += "\n"
    if text and end == len(text) and not text.endswith(endings.mark):
        content = ("\n" if start == end and content else "") + content.removesuffix("\n")
        if 0 < start < end and not content:
            start -= 1
    return endings.fit(start, end, content)


def set_cell(draft: Draft, path: str, cell: int, content: str | None, kind: str, insert: bool, expected: str) -> None:
    """Replaces a cell, inserts one before it, or with no `content` deletes it."""
    document = draft.open(path, expected)
    notebook = _notebook(document, required=True)
    assert notebook
    if content is None:
        return draft.edit(document, notebook.delete(cell))
    content = guards.clean(document.name, "\n".join(notebook.sources), content, draft.notes, 1)
    return draft.edit(document, (notebook.insert if insert else notebook.set_source)(cell, content, kind))


def _notebook(document: Document, *, required: bool) -> Notebook | None:
    try:
        if is_notebook(document.name):
            return Notebook(document.name, document.text)
    except ValueError:
        pass  # A broken notebook is mended as plain text.
    if required:
        raise Refusal("INVALID_INPUT", f"{clip(document.name, 200)} is not a valid notebook, so leave out cell.")
    return None


def patch(draft: Draft, content: str, path: str = "", expected: str = "") -> None:
    files = patches.parse(content, path)
    for each in files:
        draft.tick()
        source, target = each.old, each.new
        if source is not None and target is not None and not (each.moves or each.copies):
            source, target = _names(draft, source, target, "" if files[1:] else path)
            # `diff -N` and difflib show a new file as one that was empty.
            if [(hunk.line, hunk.old) for hunk in each.hunks] == [(1, "")] and not _exists(draft, source):
                source = None
        if source is None:
            create(draft, target or "", "".join(hunk.new for hunk in each.hunks))
        elif target is None:
            _delete_as_patched(draft, source, each.hunks, expected)
        else:
            if source != target:
                (paths.copy if each.copies else paths.move)(draft, source, target, expected=expected, into=False)
            if each.hunks:
                document = draft.open(target, expected if source == target else "")
                draft.edit(document, _placed(draft, document, each.hunks))
        if target and each.mode and not (source is None and each.mode == 0o644):
            name = draft.open(target).name
            draft.overlay.put(name, replaced(draft.overlay.state(name), mode=each.mode))


def _names(draft: Draft, source: str, target: str, path: str) -> tuple[str, str]:
    """`diff old new` names two files and means one, unless only a rename makes sense of it."""
    if source == target:
        name = source[2:] if source[:2] in ("a/", "b/") and not _exists(draft, source[0]) else source or path
    elif _exists(draft, target):
        name = target
    elif source in (path, target.removeprefix("b/").removesuffix(".new")):
        name = source
    elif path and not _exists(draft, source):
        name = path  # The header has only labels, such as `original` and `modified`.
    else:
        return source, target
    return name, name


def _exists(draft: Draft, path: str) -> bool:
    return bool(path) and draft.overlay.state(draft.overlay.place(path).name).exists


def _placed(draft: Draft, document: Document, hunks: list[patches.Hunk]) -> list[Span]:
    if document.decoded.encoding.bom:  # git shows the mark as part of the first line.
        hunks = [replaced(each, old=each.old.lstrip("\ufeff"), new=each.new.lstrip("\ufeff")) for each in hunks]
    return Placer(document.name, document.text, draft.notes).spans(hunks, draft.tick)


def _delete_as_patched(draft: Draft, path: str, hunks: list[patches.Hunk], expected: str) -> None:
    if hunks:
        document = draft.open(path)
        if apply(document.text, _placed(draft, document, hunks)).strip():
            raise Refusal(
                "NO_MATCH", f"The patch deletes {clip(path, 200)}, which has more in it than the patch shows."
            )
    paths.delete(draft, path, expected)
