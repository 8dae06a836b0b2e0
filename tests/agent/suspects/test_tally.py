import pytest

from agentic_workspace.agent.suspects import tally
from agentic_workspace.agent.suspects.tally import Tally


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("FAILED t.py::a[1 2] - x\n1 failed, 3 passed, 1 skipped in 0.1s", Tally(3, 1, ["t.py::a[1 2]"])),
        ("ERROR t.py\n=== 1 error in 0.10s ===", Tally(0, 1, ["t.py"])),
        ("FAIL: a (t.T.a)\nRan 5 tests in 0.0s\n\nFAILED (failures=1, skipped=1)", Tally(3, 1, ["a (t.T.a)"])),
        ("not ok 1 - adds\n# pass 2\n# fail 1", Tally(2, 1, ["adds"])),
        ("✖ adds (1.2ms)\nℹ pass 2\nℹ fail 1\n✖ failing tests:", Tally(2, 1, ["adds"])),
        ("  ● sum › adds\nTest Suites: 1 failed\nTests:  1 failed, 2 passed, 3 total", Tally(2, 1, ["sum › adds"])),
        ("test a ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 0 ignored", Tally(2, 1, ["a"])),
        ("--- FAIL: TestA (0.00s)\nFAIL", Tally(None, 1, ["TestA"])),
        ("AssertionError", Tally()),
    ],
)
def test_each_runner(output, expected):
    assert tally.read(output) == expected


@pytest.mark.parametrize(
    ("before", "after", "better"),
    [
        (Tally(1, 2, ["a", "b"]), Tally(2, 1, ["a"]), True),
        (Tally(1, 2, ["a", "b"]), Tally(2, 1, ["c"]), False),
        (Tally(1, 2, ["a", "b"]), Tally(1, 1, ["a"]), False),
        (Tally(0, 1, ["t.py"]), Tally(5, 2, ["a", "b"]), True),
        (Tally(None, 2, ["a", "b"]), Tally(None, 1, ["a"]), True),
        (Tally(None, 2, ["a", "b"]), Tally(), False),
        (Tally(), Tally(), False),
    ],
)
def test_what_counts_as_better(before, after, better):
    assert after.beats(before) is better
