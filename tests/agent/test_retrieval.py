"""Finding the code that a request is about, with no model."""

import pytest

from agentic_workspace.agent import retrieval
from agentic_workspace.agent.suspects.sources import Sources
from tests.agent.calc import PADDING

BILLING = '''TRIES = 3


def retry_payment(order):
    """Charges a declined card again."""
    return _backoff(order)


def _backoff(order):
    return order.wait(2)


class Invoice:
    def __le__(self, other):
        return self.total < other.total

    def total(self):
        return 0
'''


@pytest.fixture
def find(project):
    project["shop/billing.py"], project["shop/misc.py"] = BILLING, PADDING
    project["CHANGELOG.md"] = "Declined card payments are retried. A declined card is charged again.\n"
    project["tests/test_billing.py"] = "def test_retry_payment_on_a_declined_card():\n    retry_payment(None)\n"
    workspace = project.session().session.workspace()
    return lambda request: [spot.title or spot.file for spot in retrieval.retrieve(Sources(workspace), request)]


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("what happens to a declined card", "retry_payment"),
        ("_backoff() waits too long", "_backoff"),
        ("paymnets are not retried", "retry_payment"),
        ("comparing invoices with <= is off", "Invoice.__le__"),
        ('File "C:\\Users\\kim\\app\\shop\\billing.py", line 90, in _backoff\nAttributeError', "_backoff"),
        ("    at wait (/home/kim/app/shop/billing.py:10:3)", "_backoff"),
    ],
)
def test_the_right_definition_is_among_the_first_two(find, request_, title):
    assert title in find(request_)[:2]


def test_source_comes_before_tests_and_the_changelog(find):
    assert find("declined card payment retried")[0] == "retry_payment"


def test_a_callee_is_found_through_its_caller(find):
    assert "_backoff" in find("declined card")


def test_a_secret_file_is_never_ranked(find, project):
    project[".env"] = "DECLINED_CARD=1\n"
    assert ".env" not in find("declined card .env")


def test_a_large_project_is_narrowed_without_losing_the_match(find, project):
    for number in range(retrieval.MAX_PARSED_FILES + 5):
        project[f"a/part{number}.py"] = "def step():\n    return 1\n"
    assert find("declined card")[0] == "retry_payment"
