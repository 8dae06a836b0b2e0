"""How git and gh are started, and what their failures mean."""

import os
import re
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import without_escapes, without_passwords
from agentic_workspace.base.texts.fitting import without_middle
from agentic_workspace.errors import Code, Refusal, user_command
from agentic_workspace.spawn.environment import UNATTENDED, environment
from agentic_workspace.spawn.programs import own_program
from agentic_workspace.spawn.running import Finished

OUTPUT_CHARS = 2400
# What signing and signing in need. git and gh get these; hooks and filters do not.
_CREDENTIALS = re.compile(
    r"""SSH_(AUTH_SOCK|AGENT_PID)|GIT_SSH(_COMMAND|_VARIANT)?|GNUPGHOME|(WAYLAND_)?DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR
    |DBUS_SESSION_BUS_ADDRESS|(GH|GITHUB)_(ENTERPRISE_)?TOKEN|GH_CONFIG_DIR|GCM_\w+|(HTTPS?|ALL)_PROXY|EMAIL""",
    re.VERBOSE | re.IGNORECASE,
)
# Under `inherit_environment` these would point at another repository, or change what an answer looks like.
_MISLEADING = re.compile(
    r"""GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|CONFIG|DIFF_OPTS|\w+_PATHSPECS|TRACE\w*)
    |GH_(REPO|HOST|DEBUG|FORCE_TTY)|CLICOLOR_FORCE|DEBUG""",
    re.VERBOSE,
)
_CAUSES: tuple[tuple[str, Code, str], ...] = (
    (r"\.lock': File exists", "BUSY", "Another git process holds the repository's lock. Send the call again."),
    (
        r"dubious ownership",
        "NOT_ALLOWED",
        "The repository belongs to another account, so git refuses it. No call can mend that.",
    ),
    (
        r"tell me who you are|empty ident name|auto-detection is disabled",
        "UNAVAILABLE",
        "git does not know who the user is. Ask them to set user.name and user.email with git config.",
    ),
    (r"failed to sign|failed to write commit object", "UNAVAILABLE", "Signing failed. Ask the user to unlock the key."),
    (r"gh auth login|Bad credentials", "UNAVAILABLE", "gh is not signed in. The user can run: gh auth login"),
    (
        r"Authentication failed|could not read (Username|Password)|Permission denied \(|Host key verification",
        "UNAVAILABLE",
        "The remote wants the user to sign in, and no prompt can be answered here. Tell the user.",
    ),
    (
        r"Could not resolve host|unable to access '|Could not read from remote|error connecting to",
        "UNAVAILABLE",
        "The remote could not be reached.",
    ),
    (r"would be (overwritten|removed)", "STALE", "It would overwrite uncommitted work. Commit or stash that first."),
    (r"Could not resolve to an? |no pull requests found|find remote ref", "NOT_FOUND", "The remote has no such thing."),
)


def program(name: str, root: Path) -> str:
    if not (found := own_program(name, root)):
        raise Refusal("UNAVAILABLE", f"{name} is not installed, or not on PATH. Ask the user to install it.")
    return found


def own_environment(root: Path, settings: Settings) -> dict[str, str]:
    """For git and gh themselves. Nothing on its PATH lies in the workspace."""
    env = environment(root, settings, project=False)
    env |= {name: value for name, value in os.environ.items() if _CREDENTIALS.fullmatch(name)} | UNATTENDED
    # Failures are told apart by their English wording.
    return {name: value for name, value in env.items() if not _MISLEADING.fullmatch(name)} | {"LANGUAGE": "en"}


def check(done: Finished, what: str, outcome: str = "", code: Code = "IO_ERROR") -> Finished:
    """`outcome` says what a failure left behind, and `code` is for one whose cause is not known."""
    if not (done.exit_code or done.stopped):
        return done
    output = said(done)
    if done.cancelled:
        raise Refusal("TIMEOUT", f"{what} was cancelled.", output=output)
    if done.timed_out:
        limits = f"reply_seconds limits a read and max_command_seconds a change; see {user_command('config')}"
        raise Refusal("TIMEOUT", f"{what} ran out of time and was ended. {limits}", output=output)
    errors = done.stderr.decode(errors="replace")
    known = ((its_code, cause) for pattern, its_code, cause in _CAUSES if re.search(pattern, errors))
    code, cause = next(known, (code, ""))
    message = " ".join(filter(None, [f"{what} failed (exit {done.exit_code}).", outcome, cause]))
    raise Refusal(code, message, output=output, details={"exitCode": done.exit_code})


def said(done: Finished) -> str:
    """The end of what it printed, without escape codes, git's advice on flags, or passwords."""
    text = b"\n".join(part[-20_000:] for part in (done.stdout, done.stderr)).decode(errors="replace")
    text = without_escapes(without_passwords(text))
    frames = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    text = "\n".join(line for line in frames if line and not line.startswith("hint:"))
    return without_middle(text, OUTPUT_CHARS, "\n…\n")
