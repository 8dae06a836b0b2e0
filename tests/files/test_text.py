import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.base.texts import text
from agentic_workspace.base.texts.text import Span
from agentic_workspace.files import diffs

SAMPLES = {
    "cp1252": ["café", "# Größe: 5 € – “gut”", "São João não", "¿Qué?", "# Les élèves sont à l'école"],
    "cp1250": ["# Příliš žluťoučký kůň úpěl ďábelské ódy"],
    "cp949": ["# 이 함수는 두 수의 합을 반환합니다"],
    "cp932": ["# これはテストです", "s = '表示する'", "// データ", "# 日本語"],
    "euc_jp": ["# この関数は二つの数の合計を返します"],
    "cp1251": ["# Эта функция возвращает сумму двух чисел и печатает результат на экран"],
    "gb18030": ["# 这个函数返回两个数字的和，并且把结果打印到屏幕上面给用户看"],
    "utf-16-le": ["x = 'é'"],
    "utf-16-be": ["x = 'é'"],
}
LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "d\n", "e\n", "a", "x\ry\n"]), max_size=30).map("".join)


@pytest.mark.parametrize("codec, line", [(codec, line) for codec, lines in SAMPLES.items() for line in lines])
def test_unmarked_encodings_are_read_right(codec, line):
    content = f"x = 1\n{line}\n"
    assert text.decode(content.encode(codec)).text == content


@pytest.mark.parametrize("line", ["ÀÉÎ élève", "äöüßÄÖÜ", "áéíóú ñ", "“I’m”so"])
def test_what_is_too_short_to_judge_is_called_a_guess_and_keeps_its_bytes(line):
    decoded = text.decode(data := f"x = 1\n{line}\n".encode("cp1252"))
    assert text.is_guessed(decoded.encoding)
    assert text.spliced(data, decoded, [Span(4, 5, "2")]) == data.replace(b"1", b"2")


def test_a_backslash_in_japanese_text_stays_one():
    assert "\\" in text.decode("# これはテストです\nx = '\\n'\n".encode("cp932")).text


def test_an_accent_far_down_in_a_file_is_read():
    content = "x = 1\n" * 50_000 + "# Les élèves sont à l'école\n"
    assert text.decode(content.encode("cp1252")).text == content


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0" * 64, b"\x01\0\x02\0\x03\0", b"\xff\xfex"])
def test_binaries_are_no_text(data):
    assert text.decode(data) is None


def test_a_second_spelling_of_a_character_survives():
    data = "これは".encode("cp932") + b"\x87\x90 x\n"
    decoded = text.decode(data)
    assert decoded.text.encode("cp932") != data
    assert text.spliced(data, decoded, [Span(5, 6, "y")]) == data.replace(b"x", b"y")


@given(
    st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", "これは".encode("cp932")]), st.binary(), st.data()
)
def test_any_bytes_around_an_edit_are_kept(start, body, data):
    if (decoded := text.decode(raw := start + body)) is None:
        return
    assert text.spliced(raw, decoded, []) == raw
    position = data.draw(st.integers(0, len(decoded.text)))
    edited, added = text.spliced(raw, decoded, [Span(position, position, "Z")]), "Z".encode(decoded.encoding.name)
    cuts = (edited[:at] + edited[at + len(added) :] for at in range(len(edited)) if edited.startswith(added, at))
    assert raw in cuts


@given(LINES, LINES, LINES, LINES)
def test_a_diff_rebuilds_the_new_text(head, old, new, tail):
    old, new = f"\n{head}{old}{tail}", f"\n{head}{new}{tail}"
    lines, wanted = text.split_lines(old), text.split_lines(new)
    for block in reversed(diffs.Diff(old, new).blocks):
        lines[block.old_start : block.old_end] = wanted[block.new_start : block.new_end]
    assert lines == wanted


def test_a_diff_has_three_lines_of_context_and_true_numbers():
    old = "".join(f"{n}\n" for n in range(1, 21))
    expected = "@@ -7,7 +7,8 @@\n 7\n 8\n 9\n-10\n+x\n+y\n 11\n 12\n 13\n"
    assert diffs.Diff(old, old.replace("10\n", "x\ny\n")).hunks() == expected
    assert diffs.Diff("", "a").hunks() == "@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n"
