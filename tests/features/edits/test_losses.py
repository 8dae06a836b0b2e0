"""Edits that the destructive ceiling lets pass, because they lose nothing."""

CODE = [f"def step_{number}():\n    return {number}\n\n" for number in range(20)]


def cut_down(call):
    call("inspect", "read", path="big.py").ok()
    return call("edit", "rewrite", path="big.py", content="from steps import *\n" + CODE[0])


def test_code_may_be_cut_from_a_file_once_it_is_in_another(project):
    project["big.py"] = "".join(CODE)
    call = project.session()
    cut_down(call).refused("DESTRUCTIVE_DISABLED")
    call("edit", "create", path="steps.py", content="".join(CODE[1:])).ok()
    cut_down(call).ok()


def test_a_side_of_a_conflict_may_be_dropped(project):
    project["big.py"] = f"<<<<<<< HEAD\n{CODE[0]}=======\n{''.join(CODE)}>>>>>>> other\n"
    cut_down(project.session()).ok()


def test_a_file_that_git_has_may_be_overwritten_but_not_deleted(project):
    project["a.txt"] = project["b.txt"] = "saved\n"
    project.commit_all()
    project["b.txt"] = "unsaved\n"
    call = project.session()
    call("edit", "delete", path="a.txt").refused("DESTRUCTIVE_DISABLED")
    call("edit", "create", path="b.txt", content="new\n", overwrite=True).refused("DESTRUCTIVE_DISABLED")
    call("edit", "create", path="a.txt", content="new\n", overwrite=True).ok()


def test_a_cache_may_be_deleted(project):
    project["__pycache__/a.pyc"] = "x"
    project.session()("edit", "delete", path="__pycache__/a.pyc").ok()
