import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.features.commands import output
from agentic_workspace.spawn.logs import Log, Writer
from tests.systems import windows_lacks


def log_of(folder, chunks, cap=10**8):
    writer = Writer(str(folder), "stdout", cap)
    for chunk in chunks:
        writer.write(chunk)
    writer.close()
    return Log(str(folder), "stdout")


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        (b"\x1b[1;31mred\x1b[0m\x1b(B", "red"),
        (b"\x1b]8;;http://x\x1b\\link\x1b]8;;\x07", "link"),
        (b"1%\r50%\r100%\r\nnext\r\n", "100%\nnext\n"),
        (b"1%\x1b[2K\x1b[1G100%", "100%"),
        (b"\bspin -\b\\\bok", "spin ok"),
        (b"caf\0 \xc3\xa9\ttab", "caf é\ttab"),
        pytest.param(b"caf\xe9\0 \xc3\xa9\ttab", "caf\ufffd é\ttab", marks=windows_lacks("undecodable bytes")),
    ],
)
def test_cleaning(raw, plain):
    assert output.clean(raw) == plain


@given(st.lists(st.binary(max_size=90), max_size=12))
def test_a_log_is_whole_under_its_cap_and_keeps_both_ends_over_it(chunks):
    with tempfile.TemporaryDirectory() as folder:
        log, whole = log_of(folder, chunks, cap=100), b"".join(chunks)
        assert log.size == len(whole) and sum(end - start for start, end, _ in log.parts) <= 100
        assert all(log.read(start, end) == whole[start:end] for start, end, _ in log.parts)
        kept = log.read(0, log.size)
        assert kept == whole if len(whole) <= 100 else kept.startswith(whole[:50]) and kept.endswith(whole[-25:])


@given(
    st.lists(st.sampled_from([b"ok\n", b"Error: no\n", b"x" * 900, b"\n", b"\x1b["]), max_size=200),
    st.integers(100, 900),
)
def test_an_excerpt_keeps_to_its_budget(chunks, chars):
    with tempfile.TemporaryDirectory() as folder:
        log = log_of(folder, [*chunks, b"\nthe end"])
        for part in (output.excerpt(log, 0, log.size, chars, failed=True), output.tail(log, 0, chars)):
            assert len(part.text) <= chars and part.text.endswith("the end")


def test_one_huge_line_keeps_its_end(tmp_path):
    log = log_of(tmp_path, [b"start" + b"x" * 3_000_000 + b"end"])
    text = output.excerpt(log, 0, log.size, 2000).text
    assert text.startswith("start") and text.endswith("end") and len(text) <= 2000


def test_binary_output_is_not_shown(tmp_path):
    log = log_of(tmp_path, [bytes(range(256)) * 20])
    assert output.excerpt(log, 0, log.size, 2000).text == "[binary output]"
