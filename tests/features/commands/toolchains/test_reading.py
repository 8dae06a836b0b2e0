"""Output that the recorded runs do not have. That of .NET was written after public logs of `dotnet test`."""

import pytest

from agentic_workspace.features.commands.checks import toolchains
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Results

FILES = ("a.ts", "a.go", "a.rs", "a.py", "a.c", "cart/a_test.go", "src/shop/A.java", "A.cs", "node_modules/x.js")
DOTNET = """  Failed Shop.CalcTests.Twice(x: 5) [< 1 ms]
  Error Message:
   Assert.Equal() Failure: Values differ
Expected: 10
Actual:   7
  Stack Trace:
     at Shop.CalcTests.Twice(Int32 x) in ROOT/A.cs:line 12
   at System.Reflection.MethodBaseInvoker.InvokeWithNoArgs(Object obj)

Failed!  - Failed:     1, Passed:     2, Skipped:     0, Total:     3, Duration: 9 ms - A.dll (net8.0)
Passed!  - Failed:     0, Passed:     4, Skipped:     0, Total:     4, Duration: 9 ms - B.dll (net8.0)"""


def read(project, text):
    for name in FILES:
        project[name] = ""
    return toolchains.read("", text.replace("ROOT", str(project.root)), Origin(project.root, project.root))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.ts(3,7): error TS2322: Wrong type.", "a.ts:3: error TS2322: Wrong type."),
        ("ROOT/a.ts\n  4:1  error  'x' is unused  no-unused\n\n✖ 1 problem", "a.ts:4: error 'x' is unused no-unused"),
        ("# m\n./a.go:5:2: undefined: x\nmissing.go:1:1: not here", "a.go:5: undefined: x"),
        ("ROOT/A.cs(2,1): error CS1002: ; expected [ROOT/A.csproj]", "A.cs:2: error CS1002: ; expected"),
        ("[ERROR] ROOT/src/shop/A.java:[3,9] missing return", "src/shop/A.java:3: missing return"),
        ("error[E0308]: mismatched types\n --> a.rs:2:5\n  |", "a.rs:2: error[E0308]: mismatched types"),
        ("--- FAIL: TestAdd (0.00s)\n    a_test.go:9: got 4\nFAIL\tm/cart\t0.1s", "cart/a_test.go:9: TestAdd: got 4"),
        (
            "--- FAIL: TestA (0.00s)\n    a_test.go:9:\n\tError Trace:\tROOT/cart/a_test.go:9\n\tError: Not equal:\n"
            "\texpected: 1\n\tTest: TestA",
            "cart/a_test.go:9: TestA: Error: Not equal: expected: 1",
        ),
        (
            "not ok 5 same\n  ---\n    expected: |-\n      [ 2 ]\n    actual:   1\n    at: Test (ROOT/a.ts:7:4)",
            "a.ts:7: same: expected: [ 2 ]; actual: 1",
        ),
        (
            '=== ERRORS ===\n___ a ___\nE     File "ROOT/a.py", line 1\nE       def (\nE       ^\nE   SyntaxError: bad',
            "a.py:1: a: def (; SyntaxError: bad",
        ),
        ('Traceback (most recent call last):\n  File "ROOT/a.py", line 2, in f\nKeyError: 1', "a.py:2: KeyError: 1"),
        (
            "ROOT/a.ts:2\nx = (;\n\nSyntaxError: Unexpected token\n    at wrapSafe (node:internal/cjs/loader:17:18)",
            "a.ts:2: SyntaxError: Unexpected token",
        ),
        ("TypeError: no\n    at f (node_modules/x.js:1:1)\n    at g (ROOT/a.ts:8:3)", "a.ts:8: TypeError: no"),
        (
            'Exception in thread "main" java.lang.AssertionError\n\tat shop.A$B.main(A.java:4)',
            "src/shop/A.java:4: AssertionError",
        ),
        ("t: a.c:7: int main(): Assertion `f(1) == 2' failed.", "a.c:7: Assertion `f(1) == 2' failed"),
        ("Assertion failed: (x), function main, file a.c, line 7.", "a.c:7: Assertion failed: (x)"),
        ("a.c:7: FAILED:\n  REQUIRE( x == 2 )\n\n===", "a.c:7: REQUIRE( x == 2 )"),
        (DOTNET, "A.cs:12: Shop.CalcTests.Twice(x: 5): Assert.Equal() Failure: Values differ; Expected: 10; Actual: 7"),
    ],
)
def test_failures_are_read_with_file_and_line(project, text, expected):
    assert [failure.line() for failure in read(project, text).failures] == [expected]


@pytest.mark.parametrize(
    ("text", "passed", "names"),
    [
        ("= short test summary info =\nFAILED t.py::a[1 - 2] - x\n1 failed, 3 passed in 0.1s", 3, ["t.py::a[1 - 2]"]),
        ("= short test summary info =\nERROR t.py\n=== 1 error in 0.10s ===", 0, ["t.py"]),
        ("FAIL: a (t.T.a)\nRan 5 tests in 0.0s\n\nFAILED (failures=1, skipped=1)", 3, ["a (t.T.a)"]),
        ("test result: ok. 3 passed; 0 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed; 0 ignored", 3, []),
        ("ok  \tm/cart\t0.1s", None, []),
        ("=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tm/cart\t0.1s", 1, []),
        ("web:test:   2 passing (1ms)\napi:test: Tests:  3 passed, 3 total", 5, []),
        (DOTNET, 6, ["Shop.CalcTests.Twice(x: 5)"]),
        ("AssertionError", None, []),
    ],
)
def test_counts_and_names(project, text, passed, names):
    results = read(project, text)
    assert (results.passed, results.names) == (passed, names)


def run(passed, names, **more):
    return Results(passed, len(names), [Failure(name) for name in names], **more)


@pytest.mark.parametrize(
    ("before", "after", "better"),
    [
        (run(1, "ab"), run(2, "a"), True),
        (run(1, "ab"), run(2, "c"), False),
        (run(1, "ab"), run(1, "a"), False),
        (run(1, "ab"), run(1, "a", counts_programs=True), True),
        (run(1, "ab"), run(1, "a", counts_programs=True, is_partial=True), False),
        (run(1, "a", is_partial=True), run(2, "b"), True),
        (run(0, "t"), run(5, "ab"), True),
        (run(None, ""), run(5, "ab"), True),
        (run(None, "ab"), run(None, "a"), True),
        (run(None, "ab"), run(None, ""), False),
        (run(None, ""), run(None, ""), False),
    ],
)
def test_what_counts_as_better(before, after, better):
    assert after.beats(before) is better
