"""What the suites share."""

import sys
import sysconfig
import venv
from pathlib import Path
from typing import Literal, get_args

from distlib.scripts import ScriptMaker, enquote_executable

from live.stage import Stage

Part = Literal["tuning", "scoring"]
PARTS: tuple[Part, ...] = get_args(Part)


def give_pytest(stage: Stage) -> tuple[str, ...]:
    """Makes the project a virtualenv in which it is installed, and which borrows pytest from the harness's own.

    Returns the command that runs the tests.
    """
    home = stage.root / ".venv"
    venv.create(home, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": str(home), "platbase": str(home)})
    python = Path(paths["scripts"], "python.exe" if sys.platform == "win32" else "python")
    folders = (stage.root / "src", stage.root, sysconfig.get_path("purelib"))
    Path(paths["purelib"], "project.pth").write_text("\n".join(map(str, folders)), encoding="utf-8")
    # The harness's own pytest plugins are no part of the project.
    unplugged = "import os; os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'\n"
    Path(paths["purelib"], "unplugged.pth").write_text(unplugged, encoding="utf-8")
    launchers = ScriptMaker(None, paths["scripts"])
    launchers.executable, launchers.variants = enquote_executable(str(python)), {""}
    launchers.make("pytest = pytest:console_main")
    return str(python), "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"
