"""Takes opencode, Codex and Gemini CLI through plan, accept and edit, against a scripted model on loopback.

    npm install --prefix .cache/clients opencode-ai@1.19.5 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
    .venv/bin/python -m scripts.try_clients [--programs FOLDER] [CLIENT...]

Needs Node 22. Each client gets a scratch home, with updates and telemetry off, and is set up by `attach`.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from agentic_workspace.apps.setup import launch
from agentic_workspace.spawn import programs, running
from scripts.scripted_apis import Model

BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
EDIT = "workspace_edit", {"action": "replace", "path": "calc.py", "search": "a - b", "replace": "a + b"}
PROPOSE = "workspace_plan", {"action": "propose", "title": "Fix add", "steps": ["Edit calc.py"]}
SECONDS = 300
Setup = tuple[list[str], dict[str, str]]
"""The words before the prompt, and further variables."""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def opencode(home: Path, root: Path, url: str) -> Setup:
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"scripted": {}}}
    config = {"provider": {"local": provider}, "model": "local/scripted", "autoupdate": False, "share": "disabled"}
    write(root / "opencode.json", json.dumps(config, indent=2))
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return ["run"], {f"OPENCODE_DISABLE_{name}": "1" for name in switches}


def codex(home: Path, root: Path, url: str) -> Setup:
    config = f"""\
model = "scripted"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.local = {{name = "local", base_url = "{url}/v1", wire_api = "responses"}}

# Nobody is there to answer Codex's own question before each call. `attach` keeps this line.
[mcp_servers.agentic-workspace]
command = "set by attach"
default_tools_approval_mode = "approve"
required = true
"""
    write(home / ".codex/config.toml", config)
    return ["exec", "--skip-git-repo-check"], {}


def gemini(home: Path, root: Path, url: str) -> Setup:
    config = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        # Nobody is there to answer Gemini CLI's own question before each call. `attach` keeps `trust`.
        "mcpServers": {"agentic-workspace": {"command": "set by attach", "trust": True}},
    }
    write(home / ".gemini/settings.json", json.dumps(config, indent=2))
    write(home / ".gemini/trustedFolders.json", json.dumps({str(root): "TRUST_FOLDER"}))
    return ["--model", "scripted", "--prompt"], {"GEMINI_API_KEY": "none", "GOOGLE_GEMINI_BASE_URL": url}


CLIENTS: dict[str, Callable[[Path, Path, str], Setup]] = {"opencode": opencode, "codex": codex, "gemini": gemini}


def check(holds: object, what: str, evidence: str = "") -> None:
    if not holds:
        sys.exit(f"  FAILED: {what}\n{evidence[-3000:]}")
    print(f"  ok: {what}", flush=True)


def try_client(name: str, program: str, base: Path, model: Model) -> None:
    home, root = base / "home", base / "my project"
    home.mkdir()
    write(root / "calc.py", BROKEN)
    words, env = CLIENTS[name](home, root, model.url)
    env |= {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(home)) | {"AGENTIC_HOME": str(base / "state")}
    env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), model.url) | {"NO_PROXY": "127.0.0.1,localhost"}

    def run(*argv: str) -> str:
        done = running.run(argv, cwd=root, env=env | {"DO_NOT_TRACK": "1", "PWD": str(root)}, timeout=SECONDS)
        said = (done.stdout + done.stderr).decode("utf-8", "replace")
        if done.exit_code:
            sys.exit(f"  FAILED: {' '.join(argv)} exited with {done.exit_code}\n{said[-3000:]}")
        return said.strip()

    print(name, run(program, "--version").partition("\n")[0], flush=True)
    ours = launch.ours("-C", str(root)).argv
    check("tools listed" in run(*ours, "attach", name, str(root)), "attached")
    model.script = [EDIT, PROPOSE]
    said = run(program, *words, "Fix add.")
    check("APPROVAL_REQUIRED" in "".join(model.heard), "an edit without a plan is refused", said)
    waiting = json.loads(run(*ours, "pending", "--json"))
    check(waiting and waiting[0]["id"] in "".join(model.heard), "the plan is pending, and the model knows its id", said)
    check((root / "calc.py").read_text() == BROKEN, "nothing has changed")
    check(waiting[0]["id"] in run(*ours, "accept"), "accepted in the terminal")
    model.script = [EDIT]
    said = run(program, *words, "I accepted the plan.")
    check((root / "calc.py").read_text() == FIXED, "the edit landed", said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clients", nargs="*", default=list(CLIENTS), metavar="CLIENT", help=", ".join(CLIENTS))
    parser.add_argument("--programs", type=Path, default=Path(".cache/clients/node_modules/.bin"), metavar="FOLDER")
    options = parser.parse_args()
    for name in options.clients:
        if name not in CLIENTS or not (program := programs.find(name, [str(options.programs.absolute())])):
            parser.error(f"{name} is not one of the clients in {options.programs}. See --help.")
        with tempfile.TemporaryDirectory() as base, Model() as model:
            try_client(name, program, Path(base).resolve(), model)
            model.shutdown()


if __name__ == "__main__":
    main()
