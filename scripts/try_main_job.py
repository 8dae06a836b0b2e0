"""The main job on a real package: a planted bug is found, planned, fixed, tested and undone through the
TypeScript MCP SDK's client.

    (cd tests/outside && npm install)
    .venv/bin/python -m scripts.try_main_job

It downloads the package's source from PyPI with pip, and gives it a virtualenv with pytest.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from agentic_workspace.apps.setup import launch
from agentic_workspace.spawn.programs import SCRIPTS
from scripts.try_clients import check

PACKAGE, VERSION = "inflection", "0.5.1"
FILE = "inflection/__init__.py"
RIGHT, WRONG = "if number % 100 in (11, 12, 13):", "if number % 100 in (11, 12):"
NOT_THE_USERS = {".agentic", ".venv", "__pycache__", ".pytest_cache"}


def fetch(base: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
    source = ["--no-deps", "--no-binary", PACKAGE, "--dest", str(base), f"{PACKAGE}=={VERSION}"]
    subprocess.run([*pip, "download", *source], check=True)
    with tarfile.open(base / f"{PACKAGE}-{VERSION}.tar.gz") as archive:
        archive.extractall(base, filter="data")
    root = base / f"{PACKAGE}-{VERSION}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    subprocess.run([*pip, "--python", str(root / ".venv" / SCRIPTS / "python"), "install", "pytest"], check=True)
    return root


def contents(root: Path) -> dict[Path, tuple[bytes, int]]:
    files = (path for path in root.rglob("*") if path.is_file() and NOT_THE_USERS.isdisjoint(path.parts))
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch).resolve()
        root = fetch(base)
        released = contents(root)
        (root / FILE).write_bytes((root / FILE).read_bytes().replace(RIGHT.encode(), WRONG.encode()))
        planted = contents(root)
        check(planted != released, f"planted a bug in {PACKAGE} {VERSION}")

        os.environ["AGENTIC_HOME"] = str(base / "state")
        ours = launch.ours("-C", str(root))
        job = {**ours._asdict(), "file": FILE, "wrong": WRONG, "right": RIGHT}
        driven = subprocess.run(["node", Path(__file__).with_suffix(".mjs"), json.dumps(job)])
        check(driven.returncode == 0, "the client finished")
        check(contents(root) == released, "the fixed source is the released source, byte for byte")
        subprocess.run([*ours.argv, "undo"], check=True)
        check(contents(root) == planted, "undo gave back identical bytes")


if __name__ == "__main__":
    main()
