"""Requests that write out a call, which says where code goes and what proves it. The model is scripted."""

import pytest

from agentic_workspace.agent import clues
from tests.agent.calc import FIXED, PADDING, block
from tests.agent.test_procedures import example

BASKET = f'''class Basket:
    def __init__(self, items):
        self._items = items

    @property
    def items(self):
        return self._items

    @items.setter
    def items(self, items):
        self._items = items


def fill(text, sizes={{}}):
    """Gives baskets. The default name of a size is in a dict."""
    return Basket([sizes.get(word, word) for word in text.split()])


def number(text):
    return ".".join(str(int(part)) for part in text.split("."))
{PADDING}'''


@pytest.fixture(autouse=True)
def shop(guided, project):
    project["calc.py"], project["shop.py"] = FIXED, BASKET


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("len(parse('{} (', \"a) b\")) fails, and it's bad (really)", ["len(parse('{} (', \"a) b\"))"]),
        ("Cart([1]).drop(1).items. Also a.b.c(2), f(", ["Cart([1]).drop(1).items", "a.b.c(2)"]),
    ],
)
def test_calls_are_read_whole(text, calls):
    assert clues.whole_calls(text) == calls


def test_a_value_that_is_given_as_printed_is_compared_as_text(guided, model, project):
    example(model, 'number("v1.2.3")', "1.2.3")
    hides_the_crash = block("def number(text):\n    return text")
    right = block('def number(text):\n    return text.lstrip("v")')
    assert guided(hides_the_crash, *[right] * 9).run('number("v1.2.3") crashes, should give 1.2.3').verified
    assert b"lstrip" in project["shop.py"]


def test_an_error_outside_the_project_leads_to_the_class_that_it_names(guided, model, project):
    example(model, 'len(fill("a b"))', "2")
    reply = block("class Basket:\n    def __len__(self):\n        return len(self._items)")
    assert guided(reply).run('len(fill("a b")) raises TypeError, should be 2').verified
    assert "class Basket" in model.said()


@pytest.mark.parametrize("call", ["pad('a')", "pad.pad('a')", "pad.MARK[:0] + pad('a')"])
def test_an_example_may_use_both_a_module_and_its_function_of_the_same_name(guided, model, project, call):
    project["pad.py"] = "MARK = '_'\n\n\ndef pad(text):\n    return text\n"
    example(model, call, "'_a'")
    assert guided(block("def pad(text):\n    return MARK + text")).run("pad('a') should be '_a'").verified


def test_an_error_that_the_user_wants_is_not_taken_for_the_bug(guided, model, project):
    example(model, 'number("x")', "raises ValueError")
    outcome = guided(*[block("def number(text):\n    return text")] * 2).run('number("x") raises, so should others')
    assert not outcome.verified


def test_an_unreproduced_bug_in_a_named_method_leaves_its_namesake_alone(guided, model, project):
    project["shop.py"] = before = f"{BASKET}\n\ndef items(basket):\n    return basket.items\n"
    same = block("@property\ndef items(self):\n    return self._items")
    guided(same, same).run("Basket.items is sometimes off")
    assert project["shop.py"].decode() == before
    assert "def items(basket)" not in model.said(0) + model.said()


def test_a_method_that_the_user_calls_is_no_property_and_parts_no_getter_from_its_setter(guided, model, project):
    model.answers["place"] = {"function": "has_items", "definition": "Basket.items"}
    example(model, "Basket([1]).has_items()", "True")
    reply = block("@property\ndef has_items(self):\n    return bool(self._items)")
    outcome = guided(reply, kind="write", route="feature").run("Basket([1]).has_items() should give True")
    text = project["shop.py"].decode()
    assert outcome.verified
    assert text.index("@items.setter") < text.index("def has_items")


@pytest.mark.parametrize("draft", ["class Token:\n    pass", "def target(name):\n    return name"])
def test_a_draft_without_the_new_name_is_dropped_though_the_project_calls_a_namesake(guided, project, draft):
    loop = guided(block(draft), kind="write", route="feature", guided_attempts=1)
    assert loop.run("baskets should have a get(name, default) like a dict").status == "failed"
    assert project["shop.py"].decode() == BASKET


def test_a_new_function_goes_into_the_class_that_is_named_in_the_plural(guided, model, project):
    reply = block("def get(self, name, default):\n    return name if name in self._items else default")
    guided(reply, kind="write", route="feature").run("baskets should have a get(name, default) like a dict")
    assert b"    def get(self" in project["shop.py"].partition(b"def fill")[0]


def test_tests_that_never_start_do_not_show_that_nothing_broke(guided, project):
    project["test_calc.py"] = "import missing_module\n"
    outcome = guided(block("def triple(x):\n    return x * 3"), kind="write", route="feature").run(
        "add triple to calc.py"
    )
    assert outcome.status == "done"
    assert "nothing broke" not in outcome.reason
