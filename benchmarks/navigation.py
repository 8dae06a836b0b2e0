"""References and a rename on Django's source, with the Python language server warm."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import Client, Figure, django, interleave, scratch, serve
from benchmarks.tokens import counter

METHODS = ("Model.save", "QuerySet.filter", "Field.clean")
FUNCTION, NEW_NAME = "import_string", "import_dotted"
SUITES = ("utils_tests.test_module_loading", "middleware", "auth_tests.test_validators", "template_backends")


def measure() -> list[Figure]:
    tokens, figures = counter(), []
    with scratch() as folder:
        shutil.copytree(django(), root := folder / "django")
        with serve(root, reply_seconds=120) as call:
            for method in METHODS:
                (seconds,) = interleave(5, lambda: call("inspect", "references", query=method))  # noqa: B023
                ours = tokens(_every_page(call, "references", query=method))
                text = tokens(_every_page(call, "search", query=f"{method.partition('.')[2]}(", glob="*.py"))
                figures.append(Figure(f"warm references to {method}", seconds, "s", 1))
                figures.append(
                    Figure("its tokens against a text search", ours / text, "×", 1 / 3, f"{ours:,} against {text:,}")
                )
            receipt = call("edit", "rename_symbol", search=FUNCTION, replace=NEW_NAME)
        files = int(re.findall(r"(\d+) paths", receipt)[0])
        figures.append(Figure(f"files that one call to rename {FUNCTION} changed", files, "files", 20, at_least=True))
        ran, failed = _test(root, folder / "packages")
    return [*figures, Figure("Django's tests of it that then fail", failed, "tests", 0, f"of {ran:,}")]


def _every_page(call: Client, action: str, **fields: object) -> str:
    pages = [call("inspect", action, **fields)]
    while more := re.search(r'more: .*"offset":(\d+)', pages[-1]):
        pages.append(call("inspect", action, **fields, offset=int(more[1])))
    return "\n".join(pages)


def _test(root: Path, packages: Path) -> tuple[int, int]:
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", packages, "asgiref", "sqlparse"], check=True
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root, packages)))}
    argv = [sys.executable, "tests/runtests.py", "--parallel=1", *SUITES]
    said = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True, check=False).stderr
    return int(re.findall(r"Ran (\d+) tests", said)[0]), sum(map(int, re.findall(r"(?:failures|errors)=(\d+)", said)))
