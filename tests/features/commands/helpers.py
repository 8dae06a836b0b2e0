from contextlib import suppress

import psutil

from tests.systems import install

GATED = "import os, time\nprint('waiting')\nwhile not os.path.exists('go.log'):\n    time.sleep(0.01)\n"
"""Waits until the test calls `release`."""


def gated(project, then="", name="a.py"):
    project[".gitignore"] = "*.ignored\n*.log\n"
    project[name] = GATED + then


def release(project):
    project["go.log"] = ""


def script(call, code, *args, action="run", **fields):
    return call("command", action, command=["python", "-c", code, *args], **fields)


def alive(marker):
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # Wine has an error of its own for a process that is ending.
            if marker in process.cmdline():
                return True
    return False


def program(project, name, code):
    """A Python script installed in the project."""
    return install(project.root / name, code)
