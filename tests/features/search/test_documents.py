import base64
import io
import zipfile

import docx
import openpyxl
import pytest
from PIL import Image


def saved(document, *arguments):
    document.save(packed := io.BytesIO(), *arguments)
    return packed.getvalue()


def test_a_word_document_keeps_its_order_headings_and_tables(project):
    document = docx.Document()
    document.add_heading("Prices", 2)
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Tea", "3 €"
    document.add_paragraph("With tax.")
    project["spec.DOCX"] = saved(document)
    text = project.session()("inspect", "read", path="spec.DOCX").ok().text
    assert text.endswith("(Word document, as text), lines 1-3 of 3:\n## Prices\nTea | 3 €\nWith tax.")


def test_a_workbook_shows_each_sheet_with_true_row_numbers(project):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["C3"] = "Tea", "=1+2"
    book.create_sheet("Other")["A1"] = 7
    project["a.xlsx"] = saved(book)
    text = project.session()("inspect", "read", path="a.xlsx").ok().text
    assert text.endswith("[sheet Sheet]\nrow 1: Tea\nrow 3:  |  | =1+2\n[sheet Other]\nrow 1: 7")


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.png"])
def test_a_damaged_file_is_named_as_such_and_a_pointer_is_text(project, name):
    project[name] = b"PK\3\4\0\0 cut off"
    assert "damaged" in project.session()("inspect", "read", path=name).refused("UNSUPPORTED").text
    project[name] = "version 1\noid sha256:0\n"
    assert "2|oid" in project.session()("inspect", "read", path=name).ok().text


def test_a_file_that_unpacks_to_too_much_is_refused(project):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(200_000_001))
    project["a.docx"] = packed.getvalue()
    project.session()("inspect", "read", path="a.docx").refused("TOO_LARGE")


def test_an_image_comes_as_image_content_of_a_bounded_size(project):
    project["a.jpg"] = saved(Image.new("RGB", (2560, 100), "red"), "JPEG")
    answer = project.serve()("inspect", "read", path="a.jpg").ok()
    assert "2560 by 100" in answer.text and Image.open(io.BytesIO(base64.b64decode(answer.images[0].data))).size == (
        1280,
        50,
    )


@pytest.mark.parametrize("sees", [True, False])
def test_an_image_goes_only_to_a_model_that_sees(project, model, sees):
    project["a.png"] = saved(Image.new("RGB", (4, 4)), "PNG")
    model.pages["/props"] = {"modalities": {"vision": sees}}
    model.replies += [("inspect", {"action": "read", "path": "a.png"}), "Black."]
    done = project.cli("run", "--mode=auto", f"--set=model_url={model.url}", "What is in @a.png?")
    lists = [each["content"] for each in model.prompts[-1]["messages"] if isinstance(each["content"], list)]
    assert [parts[1]["image_url"]["url"][:26] for parts in lists] == ["data:image/png;base64,iVBO"] * 2 * sees
    assert ("not known to see" in done.stderr) != sees
