"""TypeScript's two servers and clangd, and servers that are missing, hung or hostile."""

import shutil
import socket
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.navigation import health, pool, process
from agentic_workspace.spawn import sandbox
from tests.features.commands.helpers import program
from tests.support import needs

MODULES = Path(__file__).parents[2] / "outside/node_modules"
SCRIPTS = {
    "cart.ts": "export class Cart {\n  total(): number {\n    return 1;\n  }\n}\nexport const rate = 2;\n",
    "bill.ts": "export class Bill {\n  total(): number {\n    return 2;\n  }\n}\n",
    "main.ts": 'import { Bill } from "./bill";\nimport { Cart, rate } from "./cart";\n\n'
    "export const a = new Cart().total();\nexport const b = { rate, sum: new Bill().total() };\n",
}


@pytest.fixture
def sources(project):
    for name, text in SCRIPTS.items():
        project[name] = text
    return project


@pytest.fixture
def scripts(sources):
    if reason := sandbox.obstacle(sources.root, Settings()):
        pytest.skip(reason)
    return sources


def install(project, script):
    project["node_modules/.bin/typescript-language-server"] = f"#!/bin/sh\n{script}\n"
    (project.root / "node_modules/.bin/typescript-language-server").chmod(0o755)
    project["node_modules/.bin/tsc"] = ""
    (project.root / "node_modules/.bin/tsc").chmod(0o755)


@pytest.mark.outside
@needs("node", "bwrap", MODULES / "typescript/bin/tsc")
@pytest.mark.parametrize("server", ["typescript-language-server", "typescript-7", "typescript-5"])
def test_typescript(scripts, server):
    modules = scripts.root / "node_modules"
    (modules / ".bin").mkdir(parents=True)
    if server == "typescript-7":
        shutil.copytree(MODULES / "@typescript", modules / "@typescript")
    elif server == "typescript-language-server":
        shutil.copytree(MODULES / server, modules / server)
        (modules / ".bin" / server).symlink_to(modules / server / "lib/cli.mjs")
    shutil.copytree(MODULES / (server if server == "typescript-7" else "typescript"), modules / "typescript")
    (modules / ".bin/tsc").symlink_to(modules / "typescript/bin/tsc")
    call = scripts.session(reply_seconds=60)
    text = call("inspect", "references", query="Cart.total").ok().text
    assert "new Cart().total()" in text and "Bill()" not in text
    call("edit", "rename_symbol", search="Cart.total", replace="amount").ok()
    assert scripts["main.ts"].decode() == SCRIPTS["main.ts"].replace("Cart().total", "Cart().amount")
    assert "New error" not in call("edit", "rename_symbol", search="rate", replace="tax").ok().text
    text = call("edit", "replace", path="cart.ts", search="amount()", replace="amount(day: number)").ok().text
    assert "New error in main.ts, line 4: Expected 1 arguments" in text
    scripts["cart.ts"] = SCRIPTS["cart.ts"]  # As the user's editor would.
    assert "'amount' does not exist" in call("inspect", "diagnostics", path="main.ts").ok().text


@needs("clangd")
def test_c(project):
    project["sum.h"] = "int sum(int a);\n"
    project["sum.c"] = '#include "sum.h"\nint sum(int a) { return a; }\n'
    project["main.c"] = '#include "sum.h"\nint main(void) { return sum(1); }\nint other(int sum) { return sum; }\n'
    call = project.session(reply_seconds=60)
    assert "sum is in sum.c" in call("inspect", "definition", query="sum").ok().text
    text = call("inspect", "references", query="sum").ok().text
    assert "return sum(1)" in text and "other(" not in text
    call("edit", "rename_symbol", search="sum", replace="add").ok()
    assert project["sum.h"] == b"int add(int a);\n" and b"add(1); }\nint other(int sum)" in project["main.c"]
    assert "New error in main.c" in call("edit", "replace", path="main.c", search="(1)", replace="(one)").ok().text


def test_without_a_server_it_says_so_and_does_not_guess(project):
    project["A.java"] = "class A {\n  int total() { return 1; }\n  int b() { return total(); }\n}\n"
    call = project.session()
    assert "return 1" in call("inspect", "definition", query="A.total").ok().text
    text = call("inspect", "references", query="A.total").ok().text
    assert "return total()" in text and "by the name alone" in text and "No language server is known for .java" in text
    call("edit", "rename_symbol", search="A.total", replace="sum").ok()
    assert b"total" not in project["A.java"]
    project["B.java"] = "class B {\n  int c(Thing it) { return it.sum(); }\n}\n"
    call("edit", "rename_symbol", search="A.sum", replace="total").refused("UNAVAILABLE")


def test_with_no_sandbox_nothing_of_the_workspace_starts(sources):
    for name in ("typescript-language-server", "tsc"):
        program(sources, f"node_modules/.bin/{name}", "open('ran', 'w')")
    call = sources.session(sandbox="off")
    assert "may run the project's code" in call("inspect", "references", query="Cart.total").ok().text
    call("edit", "append", path="main.ts", content="// more\n").ok()
    assert "ran" not in sources and not pool._running
    (finding,) = health.findings(sources.root, Settings(sandbox="off"))
    assert "TypeScript" in finding.text and finding.level == "note"


@needs("bwrap", "bash")
def test_a_server_can_neither_write_nor_read_secrets_nor_connect(scripts):
    scripts[".env"] = "hunter2"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"bash -c ': >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}' && echo connected"
        install(scripts, f"echo said: $(touch ran && echo wrote) $(cat .env) $({connect}) >&2")
        text = scripts.session()("inspect", "references", query="Cart.total").ok().text
    assert text.endswith("ended. said:") and "ran" not in scripts
    assert not sandbox.could_have_made_git(scripts.root)


@needs("bwrap")
def test_a_hung_server_costs_a_bounded_wait_and_is_replaced(scripts, monkeypatch):
    install(scripts, "sleep 600")
    call = scripts.session(reply_seconds=3)
    text = call("inspect", "references", query="Cart.total").ok().text
    assert "has not answered yet" in text and "new Cart().total()" in text
    ((_, first),) = pool._running.values()
    monkeypatch.setattr(process, "HUNG_SECONDS", 0)
    monkeypatch.setattr("agentic_workspace.features.navigation.problems.RECEIPT_SECONDS", 0.2)
    call("edit", "append", path="main.ts", content="// more\n").ok()
    assert first.process.ended.is_set()


def test_the_name_offered_for_a_method_of_a_generic_go_type_chooses_it(project):
    project["kinds.go"] = (
        "package kinds\n\nfunc (l *List[T]) Len() int { return 1 }\n\nfunc (s *Set[T]) Len() int { return 2 }\n\n"
        "func (m Map[K, V]) Len() int { return 3 }\n"
    )
    call = project.session()
    text = call("inspect", "definition", query="Len").ok().text
    assert all(f"{owner}.Len in kinds.go" in text for owner in ("List", "Set", "Map")) and '"List.Len"' in text
    assert "return 1" in call("inspect", "definition", query="List.Len", path="kinds.go").ok().text
