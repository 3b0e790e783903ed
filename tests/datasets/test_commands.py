import csv
import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from spanscore import load_dataset, query
from spanscore.cli.commands import app
from spanscore.datasets.fields import ColumnRoles
from spanscore.datasets.writer import from_result, write_dataset
from spanscore.storage.query.result import QueryResult
from support.spans import agent, llm, trace
from tests.test_project import blocks

CALL = {"name": "order_status", "arguments": {"order_id": "7"}}
ONLY_CHOICE = ("--evaluators", "function_choice")


def dataset(*arguments):
    return CliRunner().invoke(app, ["dataset", *map(str, arguments)])


def asking(question):
    return trace(agent(question), llm(CALL, question=question))


@pytest.mark.parametrize("sql", blocks("sql", "datasets.md"), ids=lambda sql: sql[:30])
def test_the_manuals_queries_run(shared, sql):
    assert shared.api("sql", {"sql": sql}).json()["columns"]


def test_the_manual_shows_what_is_printed(tmp_path):
    (file := tmp_path / "support.csv").write_text(*blocks("csv", "datasets.md"))
    _, *printed = blocks("console", "datasets.md")[0].splitlines()
    assert [line.rstrip() for line in dataset("show", file).stdout.splitlines()] == printed


def test_show_says_which_column_became_what(tmp_path):
    (file := tmp_path / "a.csv").write_text("Quiz\nFrage,Gold,id\n\x1b[2JWer?,007,1\nWo?,,2\n")
    shown = dataset("show", file, "--column", "question=Frage").stdout
    assert "CSV, with names in row 2: 2 rows." in shown
    assert "answer      from 'Gold', in 1 of the rows" in shown
    assert "007" in shown and "\x1b" not in shown
    as_json = dataset("show", file, "--column", "question=Frage", "--format", "json").stdout
    assert json.loads(as_json) == load_dataset(file, columns={"question": "Frage"})
    refused = dataset("show", file, "--column", "Frage=question")
    assert refused.exit_code == 2 and "'frage' is not a field" in refused.stderr


def test_failures_become_a_dataset_and_then_ground_truth(serve, tmp_path):
    server = serve(*ONLY_CHOICE)
    earlier = server.scored(asking("=Where is order 7?"), asking("What's order 7?"))
    file = tmp_path / "tests.csv"
    sql = "SELECT input, output, 'refund' AS expected_tool FROM traces WHERE input LIKE '=%'"
    assert dataset("make", file, sql, "--db", server.db).exit_code == 0
    assert load_dataset(file) == [
        {
            "data": "=Where is order 7?",
            "expected": {"tool_calls": [{"name": "refund"}]},
            "metadata": {"previous_output": "It has shipped."},
        }
    ]
    assert "--force" in dataset("make", file, sql, "--db", server.db).stderr

    assert "ground truth for 1 question." in dataset("load", file, "--url", server.url).stdout
    later = server.scored(asking("=where is  ORDER 7?"))
    for spans in (earlier, later):
        assert server.scores(spans, "function_choice", "passed, with_reference") == [[False, True]]

    server.stop()
    file.write_text("question,tool\nWhat’s order 7?,order_status\n", encoding="utf-8")
    assert dataset("load", file, "--db", server.db, *ONLY_CHOICE).exit_code == 0
    passed = "SELECT input FROM scores JOIN traces USING (trace_id) WHERE with_reference AND passed"
    assert query(passed, db=server.db) == [{"input": "What's order 7?"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\nWho?,a\nwho? ,b\n", "row 2 and row 3 ask the same question"),
        ("question,note\nWho?,a\n", "o row has an answer"),
    ],
)
def test_unusable_ground_truth_stores_nothing(tmp_path, content, message):
    (file := tmp_path / "a.csv").write_text(content)
    result = dataset("load", file, "--db", tmp_path / "a.duckdb")
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "a.duckdb").exists()


def test_rows_that_a_table_cannot_hold_are_refused(tmp_path):
    made = from_result(
        QueryResult(["input", "answer"], [["a", ["x"]], ["b", '["x"]']]), ColumnRoles()
    ).rows
    with pytest.raises(ValueError, match="would not read back"):
        write_dataset(made, tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


TEXT = (
    (st.text("='+-@\t\r\n \",;|a1[]{}`\0", min_size=1, max_size=6) | st.text(min_size=1))
    .map(lambda text: unicodedata.normalize("NFC", text))
    .filter(str.strip)
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl"])
@settings(max_examples=40)
@given(
    st.sampled_from([TEXT, st.lists(TEXT, min_size=1, max_size=2)]).flatmap(
        lambda answers: st.lists(st.tuples(TEXT, answers, TEXT), min_size=1, max_size=3)
    )
)
def test_a_made_dataset_reads_back_exactly_and_holds_no_formula(tmp_path, suffix, rows):
    file = tmp_path / f"made{suffix}"
    made = from_result(QueryResult(["input", "answer", "=note"], rows), ColumnRoles()).rows
    write_dataset(made, file)
    assert load_dataset(file) == made
    assert [(row["data"], row["target"], row["metadata"]["=note"]) for row in made] == rows
    if suffix == ".csv":
        with file.open(encoding="utf-8-sig", newline="") as text:
            cells = [cell for row in csv.reader(text) for cell in row]
        assert not [
            c for c in cells if c.lstrip().startswith(tuple("=+-@")) and not c[1:].isdigit()
        ]
