import json

import pytest


def code(id, *source, ran=True):
    outputs = [{"name": "stdout", "output_type": "stream", "text": ["x = 1\n"]}] * ran
    count = 3 if ran else None
    return {
        "cell_type": "code",
        "execution_count": count,
        "id": id,
        "metadata": {},
        "outputs": outputs,
        "source": source,
    }


TITLE = {"cell_type": "markdown", "id": "t", "metadata": {"tags": []}, "source": ["# Café"]}
FIRST, SECOND = code("a", "x = 1\n", 'print("x")'), code("b", "print(x)")


@pytest.fixture(params=[(1, "\n"), (2, "\r\n"), (None, "")], ids=["jupyter", "crlf", "one line"])
def layout(request, project):
    indent, ending = request.param

    def dump(*cells):
        whole = {"cells": cells, "metadata": {"n": 1.5}, "nbformat": 4, "nbformat_minor": 5}
        text = json.dumps(whole, indent=indent, ensure_ascii=False).replace("1.5", "1.50")
        return (text + "\n").replace("\n", ending).encode()

    project["n.ipynb"] = dump(TITLE, FIRST, SECOND)
    return dump


def test_replace_looks_in_cells_and_clears_only_their_outputs(project, call, layout):
    call("edit", "replace", path="n.ipynb", search='x = 1\nprint("x")', replace='x = 2\nprint("é")').ok()
    assert project["n.ipynb"] == layout(TITLE, code("a", "x = 2\n", 'print("é")', ran=False), SECOND)


def test_two_cells_are_ambiguous_unless_one_is_named(project, call, layout):
    assert (
        "cells 2, 3"
        in call("edit", "replace", path="n.ipynb", search="print", replace="p").refused("AMBIGUOUS_MATCH").text
    )
    call("edit", "replace", path="n.ipynb", search="stdout", replace="x").refused("NO_MATCH")
    call("edit", "replace", path="n.ipynb", search="print", replace="show", cell=3).ok()
    assert project["n.ipynb"] == layout(TITLE, FIRST, code("b", "show(x)", ran=False))


@pytest.mark.parametrize("action", ["replace", "rewrite", "splice"])
def test_a_whole_cell_is_replaced(project, call, layout, action):
    call("edit", action, path="n.ipynb", cell=3, content="y\nz").ok()
    assert project["n.ipynb"] == layout(TITLE, FIRST, code("b", "y\n", "z", ran=False))


@pytest.mark.parametrize("number", [1, 2, 4])
def test_a_cell_is_inserted_and_deleted(project, layout, number):
    call, before = project.session(), project["n.ipynb"]
    call("edit", "create", path="n.ipynb", cell=number, content="new").ok()
    cells = json.loads(project["n.ipynb"])["cells"]
    assert cells.pop(number - 1) | {"id": ""} == code("", ran=False) | {"source": ["new"]}
    assert cells == json.loads(before)["cells"]
    call("edit", "delete", path="n.ipynb", cell=number).ok()
    assert project["n.ipynb"] == before


@pytest.mark.parametrize("number", [0, 4])
def test_a_wrong_cell_number_deletes_nothing(project, call, layout, number):
    assert "3 cells" in call("edit", "delete", path="n.ipynb", cell=number).refused("INVALID_INPUT").text


def test_a_receipt_shows_no_json_however_the_name_is_spelled(project, call, layout):
    project["A.IPYNB"] = layout(TITLE, FIRST)
    receipt = call("edit", "replace", path="A.IPYNB", search="x = 1", replace="x = 2").ok()
    assert "execution_count" not in receipt.text
