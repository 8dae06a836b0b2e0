"""Shows that an install needs no compiler on any system that we name, by resolving with wheels alone. Needs uv."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
SYSTEMS = (
    *("x86_64-pc-windows-msvc", "aarch64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"),
    *("x86_64-manylinux_2_28", "aarch64-manylinux_2_28"),
)
PYTHONS = ("3.11", "3.12", "3.13", "3.14")


def resolve(system: str, python: str, *options: str) -> subprocess.CompletedProcess[str]:
    target = ["--python-platform", system, "--python-version", python]
    words = ["uv", "pip", "compile", "-q", "--no-header", "--no-annotate", *target, *options, "pyproject.toml"]
    return subprocess.run(words, cwd=CHECKOUT, capture_output=True, text=True, timeout=300)


def fault(system: str, python: str) -> str:
    """An installer takes the newest version even if it must be built, so that one has to have a wheel."""
    usual, wheels = resolve(system, python), resolve(system, python, "--only-binary", ":all:")
    if usual.returncode or wheels.returncode:
        return " ".join((usual.stderr or wheels.stderr).split())[:400]
    built = sorted(set(usual.stdout.split()) - set(wheels.stdout.split()))
    return f"no wheel for {', '.join(built)}" if built else ""


def main() -> int:
    targets = list(product(SYSTEMS, PYTHONS))
    with ThreadPoolExecutor(4) as pool:
        faults = list(pool.map(lambda target: fault(*target), targets))
    for (system, python), found in zip(targets, faults, strict=True):
        print(f"{system} {python}: {found or 'wheels only'}")
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
