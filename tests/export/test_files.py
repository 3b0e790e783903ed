import csv
import http.client
import io
import json
import tarfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from spanscore import query
from spanscore.cli.commands import app
from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import Settings
from spanscore.export.destination import save_folders
from spanscore.export.parts import Export, ExportFile, ExportRequest
from spanscore.export.tar_stream import packed, unpacked
from spanscore.service.store import Store
from spanscore.storage.errors import StorageError
from spanscore.storage.export import slices
from spanscore.util.errors import ServerError
from support.process import Served, eventually
from support.spans import agent, id_of, llm, request, retriever, trace

ONLY_CHOICE = ("--evaluators", "function_choice")
QUESTION = '=HYPERLINK("x")\0 où?'
CALL = {"name": "order_status", "arguments": {"order_id": "7"}}
OLD_NS = 1_577_836_800 * 10**9


def conversation():
    return trace(agent(QUESTION), llm(CALL, question=QUESTION), retriever("q", ["text"]))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    served = Served(tmp_path_factory.mktemp("exports"), *ONLY_CHOICE)
    traces = [conversation() for _ in range(20)]
    for span in traces[0]:
        span.start_time_unix_nano, span.end_time_unix_nano = OLD_NS, OLD_NS + 1000
    served.scored(*traces)
    served.api("annotations", [{"trace_id": id_of(traces[1]), "name": "tone", "label": "kind"}])
    served.api("expectations", [{"trace_id": id_of(traces[2]), "tool_calls": []}])
    served.flush()
    yield served
    served.kill()


@pytest.fixture(scope="module")
def file(server, tmp_path_factory):
    """A copy of the idle server's database, which nothing holds."""
    folder = tmp_path_factory.mktemp("copy")
    for ending in ("", ".wal"):
        if (source := Path(f"{server.db}{ending}")).exists():
            (folder / source.name).write_bytes(source.read_bytes())
    return folder / server.db.name


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == code, result.output or result.exception
    return result


def lines(folder):
    return [json.loads(line) for part in sorted(folder.iterdir()) for line in part.open()]


def unordered(rows):
    return sorted(json.dumps(row) for row in rows)


def test_every_view_is_written_as_parquet_through_the_server(server, tmp_path):
    run("export", tmp_path, "--db", server.db, "--format", "parquet")
    views = server.sql(
        "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    )
    assert sorted([folder.name] for folder in tmp_path.iterdir()) == sorted(views)
    for [view] in views:
        written = duckdb.read_parquet(f"{tmp_path}/{view}/*.parquet")
        reply = server.api("sql", {"sql": f"FROM {view}"}).json()
        assert (written.columns, len(written.fetchall())) == (reply["columns"], len(reply["rows"]))
    scored = "SELECT typeof(attributes), count(attributes->>'eval.function_choice.score')"
    assert duckdb.sql(f"{scored} FROM '{tmp_path}/spans/*.parquet' GROUP BY 1").fetchall() == [
        ("JSON", 20)
    ]


def test_slices_together_equal_their_view_and_replace_earlier_parts(
    server, file, tmp_path, monkeypatch
):
    monkeypatch.setattr(slices, "SLICE_BYTES", 5000)
    run("export", tmp_path, "--db", file, "--format", "jsonl", "--views", "spans,documents")
    for view in ("spans", "documents"):
        assert len(list((tmp_path / view).iterdir())) > 1
        written = (list(row.values()) for row in lines(tmp_path / view))
        assert unordered(written) == unordered(server.sql(f"FROM {view}"))
    run("export", tmp_path, "--url", server.url, "--format", "csv", "--views", "spans")
    assert [part.name for part in (tmp_path / "spans").iterdir()] == ["part-00000.csv"]


def test_a_query_over_many_scores_merges_them_in_slices(file, monkeypatch):
    sql = "FROM spans s JOIN traces USING (trace_id) ORDER BY span_id"
    direct = query(sql, db=file)
    monkeypatch.setattr("spanscore.storage.query.spans_rewrite._SCORES_A_SLICE", 7)
    assert query(sql, db=file) == direct and len(direct) == 60


def test_a_time_range_reaches_views_without_a_time(server, tmp_path):
    flags = ("--url", server.url, "--format", "jsonl")
    run("export", tmp_path / "old", *flags, "--until", "2020-01-02")
    run("export", tmp_path / "new", *flags, "--since", "2020-01-02")
    for view, old in {"spans": 3, "traces": 1, "scores": 1, "documents": 1}.items():
        counts = [len(lines(tmp_path / age / view)) for age in ("old", "new")]
        assert counts == [old, len(server.sql(f"FROM {view}")) - old]


def test_no_csv_cell_is_a_formula(server, tmp_path):
    sql = """SELECT input AS "@a", -1 AS n, '-2.5' AS t, ['=x'] AS l FROM traces LIMIT 1; -- end"""
    run("export", tmp_path / "a.csv", "--url", server.url, "--query", sql)
    with (tmp_path / "a.csv").open(encoding="utf-8") as text:
        rows = list(csv.reader(text))
    assert rows == [["'@a", "n", "t", "l"], ["'" + QUESTION, "-1", "-2.5", '["=x"]']]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--query", "DELETE FROM private.spans"], "Only one SELECT"),
        (["--query", "FROM checkpoint()"], "not allowed"),
        (["--query", "SELECT nothing"], "nothing"),
        (["--query", "FROM spans", "--since", "1d"], "put them in its SQL"),
        (["--views", "span"], "Did you mean spans?"),
        (["--since", "1d", "--until", "2d"], "time range is empty"),
    ],
)
def test_a_refused_export_leaves_nothing(server, tmp_path, flags, message):
    assert message in run("export", tmp_path / "a", "--db", server.db, *flags, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_with_other_files_is_not_replaced(file, tmp_path):
    (notes := tmp_path / "traces" / "notes.txt").parent.mkdir()
    notes.write_text("mine")
    assert "no export wrote" in run("export", tmp_path, "--db", file, code=2).stderr
    assert sorted(tmp_path.rglob("*")) == [notes.parent, notes]


def test_an_export_that_breaks_off_leaves_the_earlier_one(tmp_path):
    def files(content, error=None):
        yield ExportFile("spans/part-00000.csv", io.BytesIO(content), len(content), 1, None)
        if error:
            raise error

    save_folders(unpacked(io.BytesIO(b"".join(packed(files(b"old"))))), tmp_path)
    failed = b"".join(packed(files(b"new", StorageError("the disk is full"))))
    with pytest.raises(ServerError, match="the disk is full"):
        save_folders(unpacked(io.BytesIO(failed)), tmp_path)
    for size in (1537, 2048):
        with pytest.raises(tarfile.ReadError):
            save_folders(unpacked(io.BytesIO(failed[:size])), tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["old"]


def test_all_views_show_one_moment(tmp_path):
    with Store(tmp_path / "a.duckdb", Settings()) as store:
        files = Export(
            store.database, store.queries, ExportRequest(views=["logs", "spans"])
        ).files()
        next(files)
        store.intake.export(TRACES, request(conversation()).SerializeToString(), as_json=False)
        assert [file.rows for file in files] == [0]
        assert store.queries.run("SELECT count(*) FROM spans").rows == [[3]]


def test_the_work_stops_when_the_client_goes(server):
    work = Path(f"{server.db}.work")
    endless = {"sql": "SELECT sum(hash(range)) FROM range(10000000000000)"}
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", "/api/export", json.dumps(endless))
    eventually(lambda: list(work.glob("*/*")))
    connection.close()
    eventually(lambda: not list(work.iterdir()))


@pytest.mark.parametrize("held", [True, False])
def test_a_query_gives_python_values(server, file, held):
    sql = """SELECT min(start_time) AS first, sum(span_count) AS spans, 1.10 AS price,
        ['a'] AS names, '{"a": [1]}'::JSON AS json, NULL::JSON AS none FROM traces"""
    [row] = query(sql, db=server.db if held else file)
    assert row == {
        "first": datetime(2020, 1, 1, tzinfo=UTC),
        "spans": 60,
        "price": Decimal("1.10"),
        "names": ["a"],
        "json": {"a": [1]},
        "none": None,
    }
    assert type(row["spans"]) is int
    with pytest.raises(ValueError, match="Only one SELECT"):
        query("DROP VIEW spans", db=server.db if held else file)


def test_a_data_frame_has_every_row_and_its_types(server):
    sql = """SELECT range AS n, now() AS t, '{"a": 1}'::JSON AS j FROM range(150000) ORDER BY n"""
    frame = query(sql, url=server.url, frame="pandas")
    assert frame["n"].tolist() == list(range(150_000))
    assert str(frame["t"].dtype) == "datetime64[us, UTC]" and frame["j"][0] == {"a": 1}
