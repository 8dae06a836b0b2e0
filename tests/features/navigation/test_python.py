"""With the server that comes with the product."""

import pytest

from agentic_workspace.features.navigation import pool
from tests.support import eventually

CART = """class Cart:
    def __init__(self):
        self.items = []

    def total(self) -> int:
        return len(self.items)
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/bill.py": "class Bill:\n    def total(self) -> int:\n        return 2\n\n\ndef due(bill):\n    return 1\n",
    "main.py": "from shop.bill import Bill, due\nfrom shop.cart import Cart\n\nprint(Cart().total())\n"
    "print(Bill().total(), due(Cart().items))\n",
}


@pytest.fixture
def call(project):
    for name, text in SHOP.items():
        project[name] = text
    return project.session()


def test_a_definition_is_shown_and_counts_as_read(call):
    text = call("inspect", "definition", query="Cart.total").ok().text
    assert text.startswith("Cart.total is in shop/cart.py, lines 5-6") and "6|        return len" in text
    call("edit", "splice", path="shop/cart.py", start_line=6, end_line=6, content="        return 0").ok()


def test_an_ambiguous_name_lists_its_candidates_and_a_path_narrows_it(call):
    answer = call("inspect", "references", query="total").ok()
    assert "Bill.total in shop/bill.py, line 2\nCart.total in shop/cart.py, line 5" in answer.text
    assert "5|print(Bill()" in call.send(*answer.calls[0]).ok().text
    assert "return 2" in call("inspect", "definition", query="total", path="shop/bill.py").ok().text
    assert "return 1" in call("inspect", "definition", query="due", path="main.py").ok().text
    call("edit", "rename_symbol", search="total", replace="sum").refused("AMBIGUOUS_MATCH")


def test_a_path_narrows_to_the_folder_that_the_disk_means(call, project):
    project["parts/one.py"] = "def twin():\n    return 1\n"
    if not (project.root / "Parts").exists():
        project["Parts/two.py"] = "def twin():\n    return 2\n"
    assert "return 1" in call("inspect", "definition", query="twin", path="parts").ok().text


def test_a_field_is_found_through_its_uses(call):
    text = call("inspect", "references", query="Cart.items").ok().text
    assert "Cart.items in shop/cart.py, line 3" in text and "6|return len(self.items)" in text and "main.py" in text


def test_references_follow_changes_made_outside(call, project):
    assert "on 1 line in 1 file" in call("inspect", "references", query="Cart.total").ok().text
    project["new.py"] = "from shop.cart import Cart\n\nCart().total()\n"
    project["main.py"] = "print('total')\n"
    text = call("inspect", "references", query="Cart.total").ok().text
    assert "new.py\n3|Cart().total()" in text and "main.py" not in text and "2 other lines" in text


def test_a_secret_file_is_never_quoted(project, call):
    project["keys.py"] = "from shop.cart import Cart\n\nCart().total() or 'hunter2'\n"
    assert "hunter2" not in project.session(secret_patterns="keys.py")("inspect", "references", query="Cart.total").text


@pytest.mark.parametrize(
    "data",
    [
        "\ufefffrom shop.bill import due\r\nprint('🙂é', due(1))\r\n".encode(),
        "# coding: latin-1\nfrom shop.bill import due\nprint('é', due(1))".encode("latin-1"),
        b"from shop import bill\rbill.due(1)\r",
    ],
)
def test_a_rename_changes_no_other_byte(call, project, data):
    project["other.py"] = data
    before = project.files()
    call("edit", "rename_symbol", search="due", replace="owed").ok()
    assert project.files() == {name: old.replace(b"due", b"owed") for name, old in before.items()}
    call("edit", "rollback").ok()
    assert project.files() == before


def test_a_rename_takes_overrides_along_and_names_what_it_cannot_judge(call, project):
    project["gift.py"] = (
        "from shop.cart import Cart\n\n\nclass Gift(Cart):\n    def total(self) -> int:\n        return 0\n\n\n"
        "def show(cart):\n    return cart.total(), Gift().total()\n"
    )
    text = call("edit", "rename_symbol", search="Cart.total", replace="amount").ok().text
    assert b"def amount" in project["gift.py"] and b"cart.total(), Gift().amount()" in project["gift.py"]
    assert text.endswith("may mean it: gift.py:10") and b"Bill().total()" in project["main.py"]


@pytest.mark.parametrize(
    "search, new, code",
    [
        ("Cart.total", "__init__", "ALREADY_EXISTS"),
        ("Cart.total", "a b", "INVALID_INPUT"),
        ("Order.total", "sum", "NOT_FOUND"),
        ("print", "show", "NOT_FOUND"),
    ],
)
def test_a_wrong_rename_changes_nothing(call, project, search, new, code):
    before = project.files()
    call("edit", "rename_symbol", search=search, replace=new).refused(code)
    assert project.files() == before


def test_a_rename_takes_whole_import_paths_in_strings_along(call, project):
    paths = '"shop.bill.due"', "'shop.bill.due.cache'", '"other.due"', '"see shop.bill.due"', '"shop.bill.dues"'
    project["paths.py"] = "\n".join(paths)
    text = call("edit", "rename_symbol", search="due", replace="owed").ok().text
    assert project["paths.py"].decode().split("\n") == ['"shop.bill.owed"', "'shop.bill.owed.cache'", *paths[2:]]
    assert text.endswith("may mean it: paths.py:3, paths.py:4")


def test_a_files_name_is_not_taken_for_an_import_path(call, project):
    project["config.py"], project["use.py"] = "json = 1\n", 'open("config.json")\npatch("config.json")\n'
    call("edit", "rename_symbol", search="json", replace="data", path="config.py").ok()
    assert project["use.py"] == b'open("config.json")\npatch("config.data")\n'


def test_a_rename_is_gated(call, project):
    staged = project.session("manual")("edit", "rename_symbol", search="due", replace="owed")
    assert staged.id("approval") and b"owed" not in project["main.py"]


def test_a_receipt_names_three_new_errors_and_no_old_one(call, project):
    project["a.py"] = "x = old\ny = 1\n"
    text = call("edit", "replace", path="a.py", search="x = old", replace="w = old\nx = old").ok().text
    assert text.count("New error") == 1 and "New error in a.py, line 1:" in text
    assert "New error" not in call("edit", "replace", path="a.py", search="y = 1", replace="y = 2").ok().text
    many = call("edit", "append", path="a.py", content="print(b, c, d, e)\n").ok()
    assert len(many.envelope["data"]["newErrors"]) == 3 and "`old`" not in many.text


def test_a_receipt_names_a_broken_caller(call):
    text = call("edit", "replace", path="shop/bill.py", search="due(bill)", replace="due(bill, day)").ok().text
    assert "New error in main.py, line 5:" in text and "day" in text
    assert call("inspect", "diagnostics").ok().text.startswith("1 error in 4 files checked:\nmain.py, line 5:")
    assert call("inspect", "diagnostics", query="Cart.total").ok().text == "0 errors in 1 file checked."


def test_an_idle_server_ends_and_starts_again(call, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.2)
    call("inspect", "diagnostics").ok()
    ((_, server),) = pool._running.values()
    eventually(server.process.ended.is_set)
    monkeypatch.setattr(pool, "IDLE_SECONDS", 600)
    assert "on 1 line" in call("inspect", "references", query="Cart.total").ok().text


def test_python_needs_no_sandbox(call, project):
    assert "on 1 line" in project.session(sandbox="off")("inspect", "references", query="Cart.total").ok().text
