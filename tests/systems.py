"""What a test may need of the system, and stand-in programs that start on any system."""

import ctypes
import os
import sys
import tempfile
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
UNDER_WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
needs_bash = pytest.mark.skipif(UNDER_WINE, reason="Git's bash crashes under Wine")
needs_links = pytest.mark.skipif(WINDOWS, reason="Wine makes no links, and Windows does so only with a privilege")


def windows_lacks(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def install(path, code):
    """Makes a program of Python `code`, and returns its file. On Windows that is an .exe, as pip would make it."""
    python = os.path.realpath(sys.executable)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not WINDOWS:
        path.write_text(f"#!{python}\n{code}", encoding="utf-8")
        path.chmod(0o755)
        return path
    from distlib.scripts import ScriptMaker, enquote_executable  # Absent where the tests run on a wheel.

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, path.name).write_text(f"#!python\n{code}", encoding="utf-8")
        maker = ScriptMaker(folder, str(path.parent))
        maker.executable, maker.clobber, maker.force = enquote_executable(python), True, True
        return Path(maker.make(path.name)[0])
