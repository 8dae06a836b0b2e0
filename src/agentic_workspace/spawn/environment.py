"""The environment of a command: what toolchains need, no secrets, and nothing that waits for a person."""

import os
import re
import sys
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import programs
from agentic_workspace.spawn.guard import MARKER

_KEPT = re.compile(
    r"""HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|XDG_(CONFIG|DATA|CACHE|STATE)_HOME
    |(HTTPS?|ALL|NO)_PROXY|(NIX_)?SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO
    |PIP_(CERT|CONFIG_FILE|FIND_LINKS|(EXTRA_)?INDEX_URL|TRUSTED_HOST)|UV_(DEFAULT_INDEX|INDEX_URL|NATIVE_TLS)
    |NPM_CONFIG_(REGISTRY|CAFILE)|COREPACK_NPM_REGISTRY|GO(PATH|ROOT|PROXY|FLAGS|PRIVATE|TOOLCHAIN)
    |PYENV_(ROOT|VERSION)|NVM_DIR|(VOLTA|CARGO|RUSTUP|JAVA|PNPM)_HOME|RUSTUP_TOOLCHAIN|RUST_SRC_PATH|ASDF_(DATA_)?DIR
    |CONDA_(PREFIX|DEFAULT_ENV|EXE)|DOTNET_ROOT|CUDA_(HOME|PATH|VISIBLE_DEVICES)|CC|CXX|(C|CXX|CPP|LD)FLAGS|CPATH
    |(LIBRARY|PKG_CONFIG|CMAKE_PREFIX)_PATH|(ANDROID|GEM|M2|MAVEN|GRADLE)_HOME
    |DEVELOPER_DIR|SDKROOT|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)
    |SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|OS|USER(NAME|PROFILE)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA
    |PROGRAM(DATA|FILES|FILES\(X86\)|W6432)|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS""",
    re.VERBOSE | re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s]*@|^[^/\s@]+:[^/\s]*@")
LOADER_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH")
"""These may name the workspace, so they are set only inside the sandbox, and never for git or the sandbox itself."""
UNATTENDED = {
    # Not "dumb": libraries such as Node's readline then behave otherwise, and tests that pass in a terminal fail.
    "TERM": "xterm-256color",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "npm_config_fund": "false",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "DOTNET_CLI_UI_LANGUAGE": "en",
    "MSBUILDTERMINALLOGGER": "off",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    # Python trusts a cached module whose source has the same size and second, which a quick edit can have.
    "PYTHONDONTWRITEBYTECODE": "1",
}


def environment(root: Path, settings: Settings, cwd: Path | None = None, *, project: bool = True) -> dict[str, str]:
    """`project=False` keeps the workspace's own programs off PATH: for whatever runs unconfined, or unapproved."""
    env = inherited(settings)
    if env.get("VIRTUAL_ENV") == sys.prefix:
        del env["VIRTUAL_ENV"]
    folders = programs.system_folders(root, cwd)
    if project:
        folders = programs.project_folders(root, cwd or root) + folders
        if python := programs.virtualenv(root, cwd or root):
            env["VIRTUAL_ENV"] = str(python)
    return env | UNATTENDED | {"PATH": os.pathsep.join(folders), MARKER: "1"}


def inherited(settings: Settings) -> dict[str, str]:
    """The variables of this process that a command gets."""
    if settings.inherit_environment:
        return dict(os.environ)
    named = settings.inherited_variables
    return {name: value for name, value in os.environ.items() if name in named or _is_safe(name, value)}


def _is_safe(name: str, value: str) -> bool:
    return bool(_KEPT.fullmatch(name)) and not _PASSWORD_IN_URL.search(value)
