"""Issues and pull requests, through gh. Every call names the repository of one of this repository's remotes."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import history, patches, process, refs, remotes
from agentic_workspace.features.git.effects import GitChange, refuse_denied
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.features.web import untrusted
from agentic_workspace.spawn.running import Finished

Kind = Literal["issue", "pr"]
NOUNS = {"issue": "issue", "pr": "pull request"}
_LISTED = {"issue": "number,title,state,labels", "pr": "number,title,state,isDraft,headRefName"}
_VIEWED = {
    "issue": "number,title,state,labels,author,url,body,comments",
    "pr": "number,title,state,isDraft,headRefName,baseRefName,author,url,body,comments,reviews,statusCheckRollup",
}


class GitHub:
    def __init__(self, repo: Repository, remote: str) -> None:
        self.repo = repo
        self.program = process.program("gh", repo.root)
        self.head = refs.head(repo)
        self.remote = remotes.choose(repo, remote, self.head.branch)
        self.name = remotes.hosted(repo, self.remote)

    def auth(self) -> Result:
        host = self.name.partition("/")[0]
        done = self._start(["auth", "status", f"--hostname={host}"])
        if done.stopped:
            process.check(done, "gh auth status")
        # Its output holds a part of the token, so only the account's name is taken from it.
        account = re.search(rb"Logged in to \S+ (?:as|account) ([\w\[\]-]+)", done.stdout + done.stderr)
        if done.exit_code and not account:
            summary = f"gh is not signed in to {host}, or cannot reach it. The user can run: gh auth login"
            return Result(summary, data={"signedIn": False, "repository": self.name})
        summary = f"gh is signed in to {host}{f' as {account[1].decode()}' if account else ''}, for {self.name}."
        return Result(summary, data={"signedIn": True, "repository": self.name})

    def listing(self, kind: Kind, state: str, limit: int) -> Result:
        found = self._json(list, kind, "list", f"--state={state}", f"--limit={limit}", f"--json={_LISTED[kind]}")
        lines = [_line(item, state == "open") for item in found if isinstance(item, dict)]
        what = count(len(lines), f"{'' if state == 'all' else state + ' '}{NOUNS[kind]}")
        summary = f"{'The newest ' if len(lines) == limit else ''}{what} in {self.name}."
        return Result(summary, "\n".join(lines), data={"count": len(lines)})

    def view(self, kind: Kind, number: int) -> Result:
        item = self._json(dict, kind, "view", self._selector(number), f"--json={_VIEWED[kind]}")
        posts = [post for key in ("reviews", "comments") for post in item.get(key) or () if post.get("body")]
        lines = [f"By {_author(item)}. {item.get('url', '')}", _checks(item.get("statusCheckRollup") or ())]
        texts = [_prose(item), *(f"--- {_author(post)}:\n{_prose(post)}" for post in posts)]
        lines.append(untrusted.framed("\n".join(filter(None, texts))))
        data = {"number": item.get("number"), "state": item.get("state"), "url": item.get("url")}
        return Result(_line(item, False), "\n".join(filter(None, lines)), data=data)

    def diff(self, number: int, names: Sequence[str]) -> Result:
        patch = patches.parse(self.repo, self._run("pr", "diff", self._selector(number), "--color=never"))
        under = tuple(f"{name}/" for name in names if name != ".")
        files = [file for file in patch.files if not under or f"{file.name}/".startswith(under)]
        what = f"Changes in {f'#{number}' if number else 'the pull request'}"
        again: dict[str, object] = {"number": number} if number else {}
        return history.paged(self.repo, what, patch._replace(files=files), "pr_diff", again)

    def create_issue(self, title: str, body: str) -> GitChange:
        words = ("issue", "create", f"--title={title}")
        return self._post(words, f"Open an issue in {self.name}: {clip(title)}", title, body, "Opened the issue")

    def comment(self, number: int, body: str) -> GitChange:
        selector = self._selector(number)
        title = f"Comment on {f'#{number}' if number else f'the pull request of {selector}'} in {self.name}"
        return self._post(("pr", "comment", selector), title, "", body, "Commented")

    def create_pull_request(self, title: str, body: str, branch: str, base: str, draft: bool) -> GitChange:
        """The branch must be pushed already, so that this publishes no commit."""
        repo, branch, theirs = self.repo, branch or self.head.branch, f"refs/remotes/{self.remote.name}"
        if not (commit := refs.branch_commit(repo, branch)):
            raise refs.unknown(repo, branch) if branch else _no_branch("HEAD is detached")
        base = base or repo.line("symbolic-ref", "--quiet", f"{theirs}/HEAD").removeprefix(f"{theirs}/")
        if base and not refs.is_branch_name(repo, base):
            raise Refusal("INVALID_INPUT", f"base {clip(base)!r} is no branch's name.")
        if branch == base:
            raise _no_branch(f"{branch} is the base branch itself")
        if refs.branch_commit(repo, branch, theirs) != commit:
            way = hint("vcs", "push", ref=branch)
            raise Refusal("STALE", f"{self.remote.name} does not have {branch} as it is here. Push it first: {way}")
        bases = (refs.branch_commit(repo, name, theirs) for name in ([base] if base else ["main", "master"]))
        start = next(filter(None, bases), "")
        commits = refs.subjects(repo, commit, "--not", start, most=100) if start else []
        words = ("pr", "create", f"--title={title}", f"--head={branch}", *([f"--base={base}"] if base else []))
        what = "draft pull request" if draft else "pull request"
        heading = f"Open a {what} in {self.name}: {clip(title)}"
        lead = "\n".join([f"{branch} at {commit[:10]} into {base or 'the default branch'}", *commits, "", title])
        return self._post((*words, *(["--draft"] if draft else [])), heading, lead, body, f"Opened the {what}", commit)

    def _post(self, words: tuple[str, ...], title: str, lead: str, body: str, did: str, commit: str = "") -> GitChange:
        def run() -> Result:
            done = self._run(*words, "--body-file=-", input=body.encode(errors="replace"))
            url = "".join(re.findall(r"https?://\S+", done.stdout.decode(errors="replace"))[-1:])
            number = re.search(r"/(?:issues|pull)/(\d+)", url)
            data = {"url": url, "number": int(number[1]) if number else None}
            return Result(f"{did}{url and ': ' + url}", data=data, importance="high")

        preview = "\n\n".join(filter(None, [title, lead, body]))
        return GitChange(("gh", *words), title, lambda: preview, (self.name, body, commit), run, publishes=True)

    def _selector(self, number: int) -> str:
        """gh would read a branch that is named like a number as that number."""
        if not number and not re.fullmatch(r"(?!#?\d+$)[^-].*", self.head.branch):
            raise Refusal("INVALID_INPUT", f"number is missing. See the numbers: {hint('vcs', 'pr_list')}")
        return str(number or self.head.branch)

    def _json(self, shape: type, *words: str) -> Any:
        try:
            value = json.loads(self._run(*words).stdout)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, shape):
            raise Refusal("UNAVAILABLE", f"gh {words[0]} {words[1]} did not answer in JSON. Ask the user to update gh.")
        return value

    def _run(self, *words: str, input: bytes | None = None) -> Finished:
        done = self._start([*words, "--repo", self.name], input)
        doubt = "Check whether it was posted before you send it again." if input is not None else ""
        process.check(done._replace(stdout=b""), f"gh {words[0]} {words[1]}", doubt, "UNAVAILABLE")
        return done

    def _start(self, words: list[str], input: bytes | None = None) -> Finished:
        refuse_denied(("gh", *words), self.repo.settings)
        return self.repo.run_program([self.program, *words], {}, input)


def create_issue(repo: Repository, remote: str, title: str, body: str) -> GitChange:
    return GitHub(repo, remote).create_issue(title, body)


def comment(repo: Repository, remote: str, number: int, body: str) -> GitChange:
    return GitHub(repo, remote).comment(number, body)


def create_pull_request(repo: Repository, remote: str, *fields: *tuple[str, str, str, str, bool]) -> GitChange:
    return GitHub(repo, remote).create_pull_request(*fields)


def _no_branch(cause: str) -> Refusal:
    way = hint("vcs", "branch", ref=...)
    return Refusal("INVALID_INPUT", f"{cause}, and a pull request needs a branch of its own. Make one: {way}")


def _line(item: dict[str, Any], all_open: bool) -> str:
    marks = [] if all_open else [str(item.get("state", "")).lower()]
    marks += ["draft"] if item.get("isDraft") else []
    marks += [" into ".join(item[key] for key in ("headRefName", "baseRefName") if item.get(key))]
    marks += [label.get("name", "") for label in item.get("labels") or ()]
    about = clip(", ".join(filter(None, marks)), 120)
    return f"#{item.get('number')} {clip(str(item.get('title', '')), 120)}{about and f' ({about})'}"


def _author(item: dict[str, Any]) -> str:
    return clip((item.get("author") or {}).get("login") or "a deleted account", 40)


def _prose(item: dict[str, Any]) -> str:
    """Without HTML comments, which the user cannot see on GitHub."""
    first, *rest = str(item.get("body") or "").replace("\r\n", "\n").split("<!--")
    return "".join([first, *(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)]).strip()


def _checks(checks: Sequence[dict[str, Any]]) -> str:
    """A check run has a conclusion and a name; a commit status has a state and a context."""
    outcomes: dict[str, list[str]] = {}
    for check in checks:
        outcome = str(check.get("conclusion") or check.get("state") or "pending").lower()
        outcomes.setdefault(outcome, []).append(check.get("name") or check.get("context") or "")
    parts = [
        f"{len(names)} {outcome}" + (f" ({clip(', '.join(names), 150)})" if outcome != "success" else "")
        for outcome, names in outcomes.items()
    ]
    return f"Checks: {', '.join(parts)}." if parts else ""
