import io
from datetime import date, datetime
from zipfile import ZipFile

import duckdb
import pytest
from openpyxl import Workbook

from spanscore import load_dataset
from spanscore.util.errors import InputError

TABLE = [["Question", "Answer"], ["One?", 1]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.xlsx"


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def read(book, path, *edit, **options):
    """`edit` replaces text in the XML, to write what only other programs do."""
    book.save(saved := io.BytesIO())
    with ZipFile(saved) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(*edit or (b"", b"")))
    return load_dataset(path, **options)


def test_cells_read_as_they_were_typed(path):
    cases = [
        ("007", "@", "007"),
        (7, "000", "007"),
        (42.0, "General", "42"),
        (1.1, "0.00", "1.10"),
        (3.14159, "0.00", "3.14159"),
        (0.1 + 0.2, "General", "0.3"),
        (0.15, "0%", "15%"),
        (-1234.5, '#,##0.00 "€";[Red]-0', "-1234.50"),
        (1e-7, "0.00E+00", "0.0000001"),
        (date(2024, 3, 5), "d/m/yy", "2024-03-05"),
        (datetime(2024, 3, 5, 9, 30), "d/m/yy h:mm", "2024-03-05 09:30:00"),
        (True, "General", "TRUE"),
        ("NA", "General", "NA"),
        ("a_x000D_\nb", "General", "a\r\nb"),
    ]
    book = workbook(Quiz=[TABLE[0], *(["q", value] for value, *_ in cases)])
    for row, (_, number_format, _) in enumerate(cases, 2):
        book["Quiz"].cell(row, 2).number_format = number_format
    assert [row["target"] for row in read(book, path)] == [text for *_, text in cases]


def test_the_table_is_found_past_other_sheets_and_a_title(path):
    titled = [["Questions"], [], *([None, *row] for row in TABLE)]
    book = workbook(Empty=[], Notes=[["Questions"], ["Ask Sam"]], Old=TABLE, Quiz=titled)
    book["Old"].sheet_state = "hidden"
    book["Old"]["B2"] = "stale"
    book["Quiz"].merge_cells("A1:C1")
    assert [(row["data"], row["target"]) for row in read(book, path)] == [("One?", "1")]


def test_several_sheets_of_questions_need_a_choice(path):
    book = workbook(Easy=TABLE, Hard=[TABLE[0], ["Two?", 2]])
    with pytest.raises(InputError, match="'Easy', 'Hard' each hold questions"):
        read(book, path)
    assert load_dataset(path, sheet="hard")[0]["data"] == "Two?"
    with pytest.raises(InputError, match=r"no sheet 'Third'\. Found 'Easy', 'Hard'"):
        load_dataset(path, sheet="Third")


def test_a_merged_cell_counts_for_each_of_its_rows(path):
    book = workbook(Quiz=[["question", "skill"], ["a", "sql"], ["b"], ["c"]])
    book["Quiz"].merge_cells("B2:B3")
    assert [row["metadata"].get("skill") for row in read(book, path)] == ["sql", "sql", None]


def test_a_formula_gives_its_saved_result(path):
    book = workbook(Quiz=[TABLE[0], ["Sum?", "=1+1"]])
    with pytest.raises(InputError, match="row 2: 'Answer' holds a formula with no saved result"):
        read(book, path)
    assert read(book, path, b"</f><v />", b"</f><v>2</v>")[0]["target"] == "2"


def test_an_error_cell_is_no_answer_but_may_be_metadata(path):
    with pytest.raises(InputError, match="row 3: 'Answer' holds the error #DIV/0!"):
        read(workbook(Quiz=[*TABLE, ["Two?", "#DIV/0!"]]), path)
    [row] = read(workbook(Quiz=[["question", "note"], ["q", "#N/A"]]), path)
    assert row["metadata"] == {"note": "#N/A"}


def test_a_sheet_that_understates_its_size_is_read_whole(path):
    assert read(workbook(Quiz=TABLE), path, b'ref="A1:B2"', b'ref="A1"')[0]["target"] == "1"


def test_parquet_keeps_its_values(tmp_path):
    path = tmp_path / "skill=x" / "rows [1].parquet"
    path.parent.mkdir()
    duckdb.sql("""
        SELECT encode('Où?') AS "Question", 1.10 AS answer, ['007'] AS doc_ids,
            [{'name': 'f', 'arguments': {'a': 1, 'b': NULL::INT}}] AS tool_calls,
            0.1::FLOAT AS weight,
            DATE '2024-03-05' AS day, 'nan'::DOUBLE AS gap, 9007199254740993 AS id,
            '{"level": 2}'::JSON AS metadata, 0 AS __index_level_0__
    """).write_parquet(str(path))
    assert load_dataset(path) == [
        {
            "data": "Où?",
            "target": "1.10",
            "expected": {
                "tool_calls": [{"name": "f", "arguments": {"a": 1}}],
                "documents": ["007"],
            },
            "metadata": {"level": 2, "weight": 0.1, "day": "2024-03-05", "id": 9007199254740993},
        }
    ]
