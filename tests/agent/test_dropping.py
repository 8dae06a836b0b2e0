"""What guided work leaves behind when it drops an attempt, and what it says of that."""

from tests.agent.calc import CALC, block


def test_data_that_a_wrong_attempt_deleted_comes_back(guided, project):
    project[".gitignore"], project["data/orders.csv"] = "data/\n", "mine\n"
    wrong = block("def double(x):\n    import shutil\n    shutil.rmtree('data', ignore_errors=True)\n    return x * 3")
    outcome = guided(wrong, guided_attempts=1).run("Fix it")
    assert project["calc.py"] == CALC.encode()
    assert project["data/orders.csv"] == b"mine\n"
    assert "as they were" in outcome.reason


def test_what_may_be_the_users_save_stays_and_is_named(guided, project):
    wrong = block("def double(x):\n    open('notes.md', 'w').write('typed meanwhile')\n    return x * 3")
    outcome = guided(wrong, guided_attempts=1).run("Fix it")
    assert project["calc.py"] == CALC.encode()
    assert "notes.md" in project
    assert "notes.md" in outcome.reason
    assert "as they were" not in outcome.reason
