"""Every setting, declared once: its type, default, range and help."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

Mode = Literal["manual", "plan", "auto"]
Asked = Literal["edit", "command", "git", "publish", "web", "agent", "destructive"]
Default = Literal["default"]
T = TypeVar("T")

_TEMPLATES = ("example", "sample", "template", "tmpl", "dist")
PROTECTED = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".npmrc", ".pypirc", ".netrc", "_netrc", ".pgpass"),
    *(".git-credentials", ".htpasswd", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p8", "*.p12"),
    *("*.pfx", "*.ppk", "*.jks", "*.keystore", "*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.backup"),
    *("credentials.json", "client_secret*.json", "service*account*.json", "secrets.json", "secrets.toml"),
    *("secrets.yml", "secrets.yaml", "kubeconfig", "**/.aws/credentials", "!**/templates/secrets.y*ml"),
    *(pattern for word in _TEMPLATES for pattern in (f"!.env*.{word}", f"!*{word}.env", f"!*{word}.tfvars")),
)
ANY, PROJECTS_OWN = "*", "./*"
LANGUAGE_TOOLS = (
    *("node", "npm", "npx", "pnpm", "python", "python3", "pytest", "git", "gh", "tsc", "deno"),
    *("uv", "ruff", "eslint", "prettier", "py", "pip", "yarn", "mypy", "cargo", "go"),
)
UTILITIES = (
    *("ls", "cat", "head", "tail", "grep", "rg", "sed", "awk", "find", "wc", "sort", "uniq", "cut", "tr", "diff"),
    *("echo", "printf", "pwd", "which", "test", "true", "false", "date", "sleep", "seq", "yes", "tee", "xargs", "env"),
    *("timeout", "nohup", "nice", "printenv", "basename", "dirname", "realpath", "readlink", "stat", "file", "du"),
    *("df", "tree", "uname", "whoami", "nproc", "mktemp", "nl", "paste", "od", "xxd", "base64", "sha256sum", "shasum"),
    *("md5sum", "jq", "mkdir", "rmdir", "touch", "cp", "mv", "rm", "ln", "chmod", "patch", "tar", "gzip", "gunzip"),
    *("zip", "unzip", "curl", "wget", "cmp", "comm", "tac", "rev", "fold", "column", "expand", "split", "join"),
    *("egrep", "fgrep", "expr", "bc", "id", "hostname", "hexdump", "sha1sum", "cksum", "iconv", "xz", "bzip2", "zcat"),
    *("install", "stdbuf", "envsubst", "yq", "fd", "perl", "ps", "pgrep", "pkill", "lsof", "ss", "netstat", "free"),
)
BUILD_TOOLS = (
    *("make", "cmake", "ctest", "ninja", "meson", "gcc", "g++", "cc", "c++", "clang", "clang++", "ar", "pkg-config"),
    *("java", "javac", "jar", "mvn", "gradle", "dotnet", "rustc", "rustfmt", "gofmt", "swift", "ruby", "bundle", "php"),
    *("composer", "bun", "pip3", "uvx", "poetry", "pipenv", "pdm", "hatch", "tox", "nox", "sqlite3"),
)
DEVELOPMENT_TOOLS = (
    *("gdb", "lldb", "dlv", "valgrind", "strace", "ltrace", "perf", "hyperfine", "gcov", "gprof", "llvm-cov", "nm"),
    *("objdump", "objcopy", "readelf", "strings", "size", "strip", "addr2line", "c++filt", "ldd", "otool", "ld", "as"),
    *("ranlib", "autoreconf", "clang-format", "clang-tidy", "cppcheck", "shellcheck", "black", "flake8", "pylint"),
    *("pyright", "coverage", "just", "rake", "javap", "kotlinc", "lua", "protoc"),
)
EXECUTABLES = (*LANGUAGE_TOOLS, *UTILITIES, *BUILD_TOOLS, *DEVELOPMENT_TOOLS, PROJECTS_OWN)


def _is(default: T, text: str, within: tuple[int, int] | None = None, form: str = "") -> T:
    return field(default=default, metadata={"description": text, "range": within, "form": form})


def _table(text: str) -> dict[str, Any]:
    return field(default_factory=dict, metadata={"description": text, "range": None, "form": ""})


@dataclass(frozen=True)
class Settings:
    """The settings in force for one call."""

    workspace: str = _is("", "The folder that `serve` uses when it is given none.")
    permission_mode: Mode = _is("plan", "What a gated call needs: its own approval, an accepted plan, or nothing.")
    accept_edits: bool = _is(False, "In Manual mode, let edits that destroy nothing run without asking.")
    allow_destructive: bool = _is(False, "Allow deleting, moving, overwriting and the like.")
    allow_once: bool = _is(True, "Let you allow, by its id, one effect that the ceiling or the allowlist refused.")
    always_ask: tuple[Asked, ...] = _is((), "Kinds of effect that are staged singly in every mode.")
    approved_commands: tuple[str, ...] = _is(
        (), "Command prefixes that run without asking, as kept by `accept --always`.", form="commands"
    )
    idle_minutes: int = _is(60, "An accepted plan, and a read, lapse after this long without a call.", (1, 1440))
    protected_patterns: tuple[str, ...] = _is(PROTECTED, "Paths that no edit may write.", form="patterns")
    secret_patterns: tuple[str, ...] = _is(
        PROTECTED, "Paths that are listed but whose contents are never shown.", form="patterns"
    )
    readable_folders: tuple[str, ...] = _is(
        (), "Folders outside the workspace that the model and its commands may read.", form="folders"
    )

    max_read_bytes: int = _is(5_000_000, "Largest file read whole; ranged reads stream past it.", (1000, 50_000_000))
    max_editable_bytes: int = _is(2_000_000, "Largest file whose text can be edited.", (1000, 20_000_000))
    max_history_bytes: int | Default = _is(
        "default", "Undo history is trimmed, oldest first, to this; `default` follows the free disk.", (10_000, 10**12)
    )
    no_undo_patterns: tuple[str, ...] = _is(
        (), "Paths that are neither saved before a command nor protected from it.", form="patterns"
    )
    max_result_chars: int = _is(14_000, "Cap on one result; the rest becomes an artifact.", (1000, 100_000))
    tool_profile: Literal["simple", "core", "standard", "full"] = _is(
        "standard", "Which tools and fields are published."
    )
    result_format: Literal["text", "envelope"] = _is("text", "`envelope` sends the whole envelope as the text.")
    reply_seconds: int = _is(25, "Longer work goes on in the background.", (1, 3600))
    workflow_hint: Literal["off", "marker", "always"] = _is(
        "marker", "When the LM Studio plugin adds the workflow hint; `marker` is on `@agentic`."
    )
    client_dialogs: bool = _is(True, "Ask for approval in the client's own dialog where it has one.")
    language_servers: bool = _is(True, "Use them for references, renames and the errors that an edit causes.")

    commands_enabled: bool = _is(True, "Publish `workspace_command`. Off also turns git off.")
    inherit_environment: bool = _is(False, "Give commands the server's whole environment.")
    inherited_variables: tuple[str, ...] = _is((), "Further environment variables that commands get, by name.")
    denied_commands: tuple[str, ...] = _is((), "Refused argument prefixes, such as `npm publish`.", form="commands")
    shell: bool = _is(True, "Run pipes, `&&` and the like in bash. Off takes one listed program in each call.")
    allowed_executables: tuple[str, ...] = _is(
        EXECUTABLES, "Programs that a command may start. `*` is any, and `./*` the project's own.", form="names"
    )
    test_command: str = _is("", "The command that builds and tests the workspace; detected when blank.")
    max_command_seconds: int = _is(
        180, "Time limit of `run` and `check`. Unless you set it, a call may ask for ten times as long.", (1, 3600)
    )
    max_command_preview_chars: int = _is(10_000, "Cap on the output in a result, per stream.", (1000, 100_000))
    max_command_artifact_bytes: int = _is(20_000_000, "Cap on a stored log, per stream.", (10_000, 200_000_000))
    sandbox: Literal["auto", "require", "off"] = _is("auto", "Confine commands; `require` refuses where it cannot.")
    sandbox_network: bool = _is(True, "Let confined commands use the network.")

    tasks_enabled: bool = _is(True, "Publish `workspace_tasks`.")
    vcs_enabled: bool = _is(True, "Publish `workspace_vcs`.")
    research_enabled: bool = _is(True, "Publish `workspace_research`.")
    agents_enabled: bool = _is(True, "Publish `workspace_agent`.")
    browser_enabled: bool = _is(False, "Publish `workspace_browser`.")

    web_search_provider: Literal["auto", "duckduckgo", "wikipedia", "searxng"] = _is("auto", "Who gets a search.")
    searxng_url: str = _is("", "Your own SearXNG.", form="url")
    web_allowed_domains: tuple[str, ...] = _is((), "Domains that may be reached; empty is any public host.")
    allow_private_network: bool = _is(False, "Allow private, loopback and link-local addresses.")
    web_timeout_seconds: int = _is(20, "Time limit of one web request.", (2, 120))
    max_web_response_bytes: int = _is(4_000_000, "Cap on a response, decompressed.", (10_000, 50_000_000))
    max_web_text_chars: int = _is(80_000, "Cap on the text kept of one page.", (1000, 500_000))
    browser_executable: str = _is("", "Chrome, Chromium or Edge; detected when blank.")
    browser_headless: bool = _is(True, "Run the browser without a window.")
    browser_allow_evaluate: bool = _is(False, "Allow `evaluate` to run scripts in a page.")

    model_url: str = _is("http://127.0.0.1:1234/v1", "An OpenAI-compatible model server.", form="url")
    provider: str = _is("", "One of `providers`, in place of `model_url`.")
    model: str = _is("", "The model to use; the loaded one when blank.")
    agent_model: str = _is("", "The model for sub-agents; `model` when blank.")
    planning_model: str = _is("", "The model that `chat` and `run` use until a plan is accepted.")
    review_model: str = _is("", "The model behind `--supervise`.")
    reasoning_effort: Literal["default", "none", "low", "medium", "high"] = _is("default", "Sent to the model server.")
    thinking: Literal["auto", "on", "off"] = _is("auto", "Whether the model reasons first; `auto` is as it is served.")
    thinking_budget: int = _is(0, "Tokens of reasoning before it must answer; 0 is half a reply's cap.", (0, 200_000))
    temperature: float | Default = _is("default", "For sampling; `default` is the server's or the model's.", (0, 2))
    top_p: float | Default = _is("default", "Likewise.", (0, 1))
    seed: int | Default = _is("default", "For sampling; `default` is a new one each time.", (0, 2**31 - 1))
    context_tokens: int = _is(0, "The context to budget for, and to have Ollama load; 0 is as loaded.", (0, 10_000_000))
    max_output_tokens: int | Default = _is(
        "default", "Cap on one model reply; `default` is half the context, from 4,096 to 32,768.", (16, 200_000)
    )
    guided: Literal["auto", "on", "off"] = _is("auto", "Guided work; `auto` is for small models and failing calls.")
    guided_models: tuple[str, ...] = _is((), "Models that `auto` guides whatever their size. `live` offers to set it.")
    tool_models: tuple[str, ...] = _is((), "Models that `auto` starts with tools whatever their size. Likewise.")
    guided_attempts: int = _is(6, "Attempts that may fail before guided work gives up.", (1, 50))
    agent_max_passes: int = _is(6, "Passes in one sub-agent run.", (1, 20))
    agent_rounds_per_pass: int = _is(4, "Model replies in one pass.", (1, 12))
    agent_max_tool_calls: int = _is(40, "Tool calls in one sub-agent run.", (1, 200))
    agent_allow_commands: bool = _is(True, "Let sub-agents run commands.")
    agent_allow_web: bool = _is(True, "Let sub-agents use the web.")

    theme: Literal["dark", "light", "plain"] = _is("dark", "The colours of `chat`.")
    auto_commit: bool = _is(False, "In `chat` and `run`, commit the files of each task that ends verified.")
    prompt_hooks: tuple[str, ...] = _is((), "Commands that `chat` and `run` start on each prompt.", form="commands")
    before_tool_hooks: tuple[str, ...] = _is((), "Likewise before a call; a failure refuses it.", form="commands")
    after_tool_hooks: tuple[str, ...] = _is((), "Likewise after a call.", form="commands")
    turn_start_hooks: tuple[str, ...] = _is((), "Likewise whenever the model starts or goes on.", form="commands")
    turn_end_hooks: tuple[str, ...] = _is((), "Likewise whenever it stops, or waits for you.", form="commands")
    chat_start_hooks: tuple[str, ...] = _is((), "Likewise when the program opens a chat.", form="commands")
    chat_end_hooks: tuple[str, ...] = _is((), "Likewise when it leaves.", form="commands")
    mcp_servers: dict[str, Any] = _table("Other MCP servers for `chat` and `run`, one table each.")
    providers: dict[str, Any] = _table("Named model servers, one table each.")
