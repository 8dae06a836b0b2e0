"""gopls and rust-analyzer. The real ones run only with REAL_RUNNERS, since each takes many seconds to load."""

import os
import shutil
from pathlib import Path

import pytest

from tests.features.commands.helpers import program
from tests.support import needs

HOME = Path.home()
SHAPES = """package shapes

type Shape interface{ Area() int }

type Square struct{ side int }

func (s Square) Area() int { return s.side * s.side }

func Total(shape Shape) int { return shape.Area() }

var One = Total(Square{1})
"""
RUST = """pub fn twice(x: i32) -> i32 { x * 2 }
pub fn four() -> i32 { twice(2) }
pub fn listed() -> Vec<i32> { vec![twice(3)] }
"""
STAND_IN = """
import json, sys
def send(**message):
    text = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(text)}\\r\\n\\r\\n{text}", end="", flush=True)
while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip(): pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if message["method"] == "initialize":
        send(method="experimental/serverStatus", params={"quiescent": True, "health": HEALTH, "message": "no sysroot"})
        send(id=message["id"], result={"capabilities": {"referencesProvider": True}})
    elif "id" in message:
        send(id=message["id"], error={"code": 0, "message": "it would conflict"})
"""


@pytest.fixture
def real(project, monkeypatch):
    def session(server):
        monkeypatch.setenv("HOME", str(HOME))
        if not (os.environ.get("REAL_RUNNERS") and shutil.which(server)):
            pytest.skip(f"set REAL_RUNNERS, and install {server}")
        return project.session(reply_seconds=300)

    return session


@needs("bwrap")
@pytest.mark.parametrize(("health", "said"), [("ok", "it would conflict"), ("warning", "no sysroot")])
def test_a_refusal_or_a_warning_of_the_server_is_passed_on(project, health, said):
    project["lib.rs"] = RUST
    program(project, "node_modules/.bin/rust-analyzer", STAND_IN.replace("HEALTH", repr(health)))
    call = project.session()
    assert said in call("inspect", "references", query="twice").ok().text
    assert said in call("edit", "rename_symbol", search="twice", replace="double").refused("UNAVAILABLE").text
    assert project["lib.rs"].decode() == RUST


@needs("bwrap")
def test_a_server_that_does_not_start_counts_as_missing(project):
    """rustup has a stub named rust-analyzer even where the real one is not installed."""
    project["lib.rs"] = RUST
    program(project, "node_modules/.bin/rust-analyzer", "raise SystemExit('Unknown binary')")
    project.session()("edit", "rename_symbol", search="twice", replace="double").ok()
    assert project["lib.rs"].decode() == RUST.replace("twice", "double")


def test_gopls_renames_a_method_with_its_interface(project, real):
    project["go.mod"], project["shapes.go"] = "module shapes\ngo 1.19\n", SHAPES
    call = real("gopls")
    call("edit", "rename_symbol", search="Square.Area", replace="Size").ok()
    assert project["shapes.go"].decode() == SHAPES.replace("Area", "Size")


def test_rust_analyzer_finds_every_use_and_an_unknown_name(project, real):
    project["Cargo.toml"] = '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'
    project["src/lib.rs"] = RUST + "pub fn wrong() -> i32 { thrice(1) }\n"
    call = real("rust-analyzer")
    text = call("inspect", "diagnostics", path="src/lib.rs").ok().text
    assert "src/lib.rs, line 4" in text
    assert "vec![twice(3)]" in call("inspect", "references", query="twice").ok().text
    answer = call("edit", "rename_symbol", search="twice", replace="double")
    # Offline, it cannot load some distributions' standard library. Then it must refuse, and not rename a part.
    expected = RUST if "did not load fully" in answer.text else RUST.replace("twice", "double")
    assert project["src/lib.rs"].decode().startswith(expected)
