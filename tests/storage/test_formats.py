"""A file is opened whole, migrated whole, or left untouched."""

import gzip
import json
import re
import tarfile
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from spanscore.cli.commands import app
from spanscore.lake.delta_log import DeltaLog
from spanscore.lake.local_query import folder_reader
from spanscore.lake.stores import Folder
from spanscore.storage import formats
from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.storage.lake.schema import COLUMNS


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "it's old.duckdb"
    with Database(path) as database, database.cursor() as cursor:
        cursor.execute("INSERT INTO private.progress VALUES (7)")
    return path


def read(path, sql):
    with Database(path, read_only=True) as database, database.cursor() as cursor:
        return cursor.execute(sql).fetchall()


def files_in(folder):
    return {file: file.read_bytes() for file in folder.iterdir()}


def test_an_older_file_is_migrated_by_a_writer_and_left_alone_by_a_reader(path, monkeypatch):
    with duckdb.connect(path) as killed:
        killed.execute("PRAGMA disable_checkpoint_on_shutdown; UPDATE private.progress SET seq = 8")
    before = files_in(path.parent)
    step = "ALTER TABLE private.progress ADD COLUMN note VARCHAR DEFAULT 'new'"
    monkeypatch.setattr(formats, "MIGRATIONS", [*formats.MIGRATIONS, step])
    assert read(path, "FROM private.progress") == [(8, "new")]
    assert files_in(path.parent) == before
    Database(path).close()
    with duckdb.connect(path, read_only=True) as new:
        assert new.execute("FROM private.progress").fetchall() == [(8, "new")]
        assert formats.stored_version(new, path) == len(formats.MIGRATIONS)


def test_reading_does_not_make_an_empty_database_ours(tmp_path):
    duckdb.connect(path := tmp_path / "empty.duckdb").close()
    with pytest.raises(StorageError, match="not a spanscore database"):
        read(path, "FROM spans")


def test_a_file_of_version_1_opens_whole(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("version_1.duckdb.gz").read_bytes()))
    queries = {}
    with duckdb.connect(path, read_only=True) as old:
        old.execute("SET TimeZone = 'UTC'")
        assert old.execute("SELECT max(version) FROM private.format").fetchall() == [(1,)]
        for view in ("spans", "traces", "tool_calls", "documents", "scores", "logs", "rejections"):
            columns = ", ".join(f'"{name}"::VARCHAR' for name in old.sql(f"FROM {view}").columns)
            query = f"SELECT {columns} FROM {view} ORDER BY ALL"
            queries[query] = old.execute(query).fetchall()
    for query, rows in queries.items():
        now = re.sub(r',"eval\.\w+\.uncertain":false', "", repr(read(path, query)))
        assert rows and now == repr(rows)
    assert read(path, "SELECT count(DISTINCT trace_id) FROM private.journal") == [(3,)]


@pytest.fixture
def released(tmp_path):
    """A backup, a lake and exports that the release with format 2 made of the same traces."""
    with tarfile.open(Path(__file__).with_name("version_2.tar.xz")) as packed:
        packed.extractall(tmp_path, filter="data")
    return tmp_path


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("kind", ["backup", "export", "lake"])
def test_what_version_2_stored_opens_whole(released, kind):
    db = released / ("lake" if kind == "lake" else "new.duckdb")
    if kind == "backup":
        command("restore", released / kind, "--db", db)
    elif kind == "export":
        command("import", released / kind, "--db", db, "--evaluators", "none")
    lines = (released / "views/scores/part-00000.jsonl").read_text().splitlines()
    added = {"fault": None, "subject": None, "uncertain": False}
    before = sorted((json.loads(line) | added for line in lines), key=lambda row: row["trace_id"])
    for row in before:
        del row["created_at"]
    query = f"SELECT {', '.join(before[0])} FROM scores ORDER BY trace_id"
    assert json.loads(command("sql", query, "--db", db, "--format", "json")) == before


def test_a_lake_of_version_2_gains_the_new_columns_once(released):
    def opened():
        log = DeltaLog(Folder(released / "lake"), released)
        log.create_or_upgrade()
        return log

    assert opened().version == opened().version == 2
    first, upgraded = (
        json.loads(path.read_text().splitlines()[-1])["metaData"]
        for path in sorted((released / "lake/_delta_log").iterdir())[::2]
    )
    old, new = (json.loads(table.pop("schemaString"))["fields"] for table in (first, upgraded))
    assert first == upgraded and new[: len(old)] == old
    assert {field["name"] for field in new} == COLUMNS.keys()
    with folder_reader(released / "lake") as run:
        assert run("SELECT count(*) FROM scores WHERE NOT uncertain").rows == [[2]]


def test_the_tool_grid_of_version_1_shows_extra_and_missing_calls(tmp_path):
    with duckdb.connect(path := tmp_path / "old.duckdb") as old:
        old.execute(f"{formats.MIGRATIONS[0]}; INSERT INTO private.format VALUES (1)")
        for name in ("traces", "tool_calls", "scores"):
            for column in old.table(f"private.{name}").columns:
                old.execute(f'ALTER TABLE private.{name} ALTER "{column}" DROP NOT NULL')
        old.execute("""
            INSERT INTO private.traces (trace_key, trace_id)
            VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
            INSERT INTO private.tool_calls (trace_id, name) VALUES ('a', 'f'), ('b', 'f');
            INSERT INTO private.scores BY NAME
            SELECT *, 'function_choice' AS name, 'scored' AS status, true AS with_reference FROM (
                VALUES ('b', false, 'Expected no call; called f. Extra: f.'),
                    ('c', false, 'Expected g ×2, h; called nothing. Missing: g ×2, h.'),
                    ('d', true, '')
            ) v(trace_id, passed, explanation)""")
    pairs = """SELECT list_sort(from_json(tool_choices, '[["VARCHAR"]]')) FROM private.traces"""
    assert [row for [row] in read(path, f"{pairs} ORDER BY trace_id")] == [
        [[None, "f"]],
        [["", "f"]],
        [["g", ""], ["h", ""]],
        [["", ""]],
    ]


def test_a_failed_migration_changes_nothing(path, monkeypatch):
    steps = [*formats.MIGRATIONS, "DELETE FROM private.progress", "SELECT error('broken')"]
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="broken"):
        patch.setattr(formats, "MIGRATIONS", steps)
        Database(path)
    assert read(path, "FROM private.progress") == [(7,)]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("INSERT INTO private.format VALUES (99)", "version 99"),
        ("DROP TABLE private.format", "not a spanscore database"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(path, change, complaint):
    with duckdb.connect(path) as connection:
        connection.execute(f"PRAGMA disable_checkpoint_on_shutdown; {change}")
    before = files_in(path.parent)
    with pytest.raises(StorageError, match=complaint):
        Database(path)
    assert files_in(path.parent) == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (path := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    with pytest.raises(StorageError, match=r"notes\.csv"):
        Database(path)
    assert path.read_text() == "a,b\n1,2\n"


def test_the_views_work_in_plain_duckdb(path):
    with duckdb.connect(path, read_only=True) as connection:
        for view in ("spans", "traces", "tool_calls", "documents", "scores", "logs", "rejections"):
            assert connection.execute(f"FROM {view}").fetchall() == []
