"""The reads: diff, log, show and blame."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from agentic_workspace.actions import Result
from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts import text as codec
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import filtered, index, patches, paths, refs, status, submodules
from agentic_workspace.features.git.patches import LINE_CHARS, Patch
from agentic_workspace.features.git.repository import MAX_OUTPUT_BYTES, Repository

MESSAGE_CHARS = 1500
_RANGE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")


def diff(repo: Repository, names: Sequence[str], ref: str, staged: bool) -> Result:
    span, specs = [refs.span(repo, ref)] if ref else [], paths.specs(repo, names)
    between = ".." in ref
    what = f"Changes in {clip(ref)}" if between else "Staged changes" if staged else "Unstaged changes"
    what = what if between or not ref else f"{'Staged changes' if staged else 'Changes'} since {clip(ref)}"
    patch = patches.diff(repo, *(["--cached"] if staged and not between else []), *span, specs=specs)
    if not (between or staged):
        patch = _without_touched(repo, patch, span)
    if not (ref or staged):
        patch = _with_submodules(repo, names, patch)
    if not (patch.files or ref or staged) and (patch := patches.diff(repo, "--cached", specs=specs)).files:
        what, staged = "Nothing is unstaged. Staged changes", True
    if not patch.files:
        paths.check_known(repo, names, *span or [refs.find(repo, "HEAD")])
    again = ({"ref": ref} if ref else {}) | ({"staged": True} if staged else {})
    result = paged(repo, what, patch, "diff", again)
    if not (ref or staged):
        entries = status.read(repo, names, untracked="normal").entries
        new = [entry.name for entry in entries if entry.unstaged == "?"]
        rest = [result.more, f"Untracked, so in no diff: {clip(paths.listed(new), 200)}" if new else ""]
        if any(entry.staged not in ".U" for entry in entries):
            rest.append(f"Other changes are staged: {hint('vcs', 'diff', staged=True)}")
        result.more = "\n".join(filter(None, rest))
    return result


def _without_touched(repo: Repository, patch: Patch, span: Sequence[str]) -> Patch:
    """Leaves out the files behind a filter that only look changed, and marks those of which it cannot be told."""
    same, unsure = filtered.sort_out(repo, [file.name for file in patch.files])
    if same and span:
        same -= {repo.inside(name) for name in index.changed(repo, "--cached", *span)}
    mark = ", behind a filter; may be unchanged"
    files = (file._replace(about=file.about + mark) if file.name in unsure else file for file in patch.files)
    return patch._replace(files=[file for file in files if file.name not in same])


def _with_submodules(repo: Repository, names: Sequence[str], patch: Patch) -> Patch:
    files = list(patch.files)
    for folder, submodule, own in submodules.within(repo, names):
        inner = patches.diff(submodule, "HEAD", specs=paths.specs(submodule, own)).files
        renamed = (file._replace(name=f"{folder}/{file.name}") for file in inner)
        files += [file for file in renamed if not repo.workspace.is_secret(file.name)]
    return patch._replace(files=files)


def paged(
    repo: Repository, what: str, patch: Patch, action: str, again: Mapping[str, object], lead: str = ""
) -> Result:
    """`again` holds the fields that, with a path, ask for one file of the same diff."""
    detail, left = patch.within(repo.call.budget - len(lead) - 400)
    more = f"For one file: {hint('vcs', action, **again, paths=[left[0].name])}" if left else ""
    summary = f"{what}: {patch.totals() if patch.files else 'none'}."
    return Result(summary, "\n".join(filter(None, [lead, detail])), more, data={"files": len(patch.files)})


def log(repo: Repository, names: Sequence[str], ref: str, limit: int, skip: int, ranged: bool) -> Result:
    if not (span := refs.find(repo, "HEAD") if ref in ("", "HEAD") else refs.span(repo, ref)):
        return Result("No commits yet.", data={"commits": 0})
    # Even `.` would hide merges and empty commits.
    specs = paths.specs(repo, names) if repo.prefix or set(names) - {"."} else []
    follow = len(names) == 1 and not repo.prefix and (repo.root / names[0]).is_file()
    options = ("-z", f"--max-count={skip + limit + 1}", "--no-notes", "--date=short", "--format=%h %ad %an: %s")
    following = ["--follow"] if follow else []
    found = [clip(line, 160) for line in repo.whole("log", *options, *following, span, "--", *specs)]
    if not found:
        paths.check_known(repo, names)
    lines, more = fitting.first_lines(found[skip : skip + limit], repo.call.cap if ranged else repo.call.budget), ""
    if older := found[skip + len(lines) :]:
        start, next_one = (ref.partition("..")[0] or "HEAD") + ".." if ".." in ref else "", older[0].split()[0]
        onward: dict[str, object] = {"ref": start + next_one}
        # Going on from the next commit would miss the other side of a merge.
        if repo.line("rev-list", "--merges", "-1", span, f"^{next_one}"):
            onward = {"ref": ref or "HEAD", "offset": skip + len(lines)}
        more = f"Older ones: {hint('vcs', 'log', **onward, **({'paths': list(names)} if names else {}))}"
    summary = f"{count(len(lines), 'commit')}, newest first." if lines else "No commits match."
    return Result(summary, "\n".join(lines), more, data={"commits": len(lines)}, ranged=ranged)


def show(repo: Repository, names: Sequence[str], ref: str) -> Result:
    revision, colon, path = ref.partition(":")
    if colon:
        return _file_at(repo, revision or "HEAD", path)
    commit = refs.commit(repo, ref or "HEAD")
    format = "--format=%h%x00%P%x00%an, %ad%x00%B"
    short, parents, author, message = repo.whole("log", "-1", "-z", "--no-notes", "--date=short", format, commit, "--")
    before = parents.partition(" ")[0] or refs.empty_tree(repo)
    patch = patches.diff(repo, before, commit, specs=paths.specs(repo, names))
    if not patch.files and names:
        paths.check_known(repo, names, commit)
        whole = hint("vcs", "show", ref=f"{short}:{names[0]}")
        return Result(f"{short} does not change {paths.listed(names, 3)}. The file as it was then: {whole}")
    if not patch.files and repo.prefix:
        return Result(f"{short} changes nothing in the workspace.", data={"commit": commit, "files": 0})
    lead = patches.shortened(message.strip(), MESSAGE_CHARS)
    what = f"{short} by {clip(author)}{', a merge, against its first parent' if ' ' in parents else ''}"
    result = paged(repo, what, patch, "show", {"ref": short}, lead)
    result.data["commit"] = commit
    return result


def blame(repo: Repository, raw: str, ref: str, first: int, last: int) -> Result:
    name, first, last = _lines_of(repo, raw, first, last)
    commit = refs.commit(repo, ref or "HEAD")
    if not repo.line("ls-tree", commit, "--", repo.prefix + name):
        paths.check_known(repo, [name])
        raise Refusal("NOT_FOUND", f"{clip(name, 200)} is not in {clip(ref) or 'the last commit'}, so it has no blame.")
    # No more lines than this can fit, and git is spared the history of the rest.
    end = min(last or first + 500, first + 2000)
    options = ("--line-porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{first},{end + 1}")
    done = repo.ask("blame", *options, *([commit] if ref else []), "--", repo.prefix + name)
    if done.exit_code or b"\0" in done.stdout:
        cause = clip(done.stderr.decode(errors="replace").removeprefix("fatal: "), 200) or "it is not text"
        raise Refusal("INVALID_INPUT", f"{clip(name, 200)} cannot be blamed: {cause}.")
    found = _blamed(done.stdout)
    lines = fitting.first_lines(found[: end - first + 1], repo.call.cap if last else repo.call.budget)
    after, more = first + len(lines), ""
    if found[len(lines) :] and after != last + 1:
        rest = f"{name}:{after}{f'-{last}' if last else ''}"
        more = f"The rest: {hint('vcs', 'blame', paths=[rest], **({'ref': ref} if ref else {}))}"
    return Result(f"{paths.shown(name)}, lines {first}-{after - 1}:", "\n".join(lines), more, ranged=bool(last))


def _blamed(output: bytes) -> list[str]:
    """Each line, numbered. One that starts a run from another commit has that commit above it."""
    lines, previous = [], ""
    for header, content in re.findall(r"(?s)(.+?)\n\t([^\n]*)\n", patches.readable(output)):
        commit, _, number = header.partition("\n")[0].split()[:3]
        about = {key: value for key, _, value in (line.partition(" ") for line in header.split("\n"))}
        heading = ""
        if commit != previous:
            day = datetime.fromtimestamp(min(int(about["author-time"]), 2**35), UTC).date()
            who = f"{commit[:7]} {day} {clip(about['author'], 30)}: {clip(about['summary'], 60)}"
            heading = f"{who if commit.strip('0') else 'Not committed yet'}\n"
        lines.append(heading + _numbered(int(number), content))
        previous = commit
    return lines


def _file_at(repo: Repository, ref: str, raw: str) -> Result:
    name, first, last = _lines_of(repo, raw, 1, 0)
    commit = refs.commit(repo, ref)
    if (done := repo.ask("cat-file", "blob", f"{commit}:{repo.prefix}{name}")).exit_code:
        way = hint("vcs", "log", paths=[name[:200]])
        raise Refusal("NOT_FOUND", f"{clip(ref)} has no file {clip(name, 200)}. Its history: {way}")
    if done.truncated:
        raise Refusal("TOO_LARGE", f"{clip(name, 200)} is over {MAX_OUTPUT_BYTES:,} bytes in {clip(ref)}.")
    if (decoded := codec.decode(done.stdout)) is None:
        return Result(f"{paths.shown(name)} at {clip(ref)} is a binary file of {count(len(done.stdout), 'byte')}.")
    every = codec.split_lines(decoded.text)
    if first > max(1, len(every)):
        raise Refusal("INVALID_INPUT", f"{clip(name, 200)} has only {count(len(every), 'line')} in {clip(ref)}.")
    wanted = every[first - 1 : last or None]
    numbered = [_numbered(number, line) for number, line in enumerate(wanted[: repo.call.cap], first)]
    lines = fitting.first_lines(numbered, repo.call.cap if last else repo.call.budget)
    after = first + len(lines)
    more = f"The rest: {hint('vcs', 'show', ref=f'{commit[:10]}:{name}:{after}')}" if wanted[len(lines) :] else ""
    summary = f"{paths.shown(name)} at {clip(ref)}, lines {min(first, len(every))}-{after - 1} of {len(every)}:"
    return Result(summary, "\n".join(lines), more, data={"commit": commit}, ranged=bool(last))


def _lines_of(repo: Repository, raw: str, first: int, last: int) -> tuple[str, int, int]:
    """A file that may be shown, with the lines that `name:10-40` asks for."""
    if (parts := _RANGE.fullmatch(raw)) and int(parts[2]):
        raw, first, last = parts[1], int(parts[2]), int(parts[3] or 0)
    if 0 < last < first:
        raise Refusal("INVALID_INPUT", f"The last line ({last}) comes before the first ({first}).")
    name = paths.name_of(repo, raw)
    repo.workspace.check_readable(repo.workspace.resolve(name, follow=False))
    return name, first, last


def _numbered(number: int, line: str) -> str:
    return codec.numbered(number, patches.shortened(line, LINE_CHARS))
