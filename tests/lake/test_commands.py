"""The lake as a user meets it: the configuration, a running server, and the commands."""

import json
import socket
import sys

import pytest

from spanscore.config.file import SettingsError, load_settings
from spanscore.config.lake import LakeSettings
from spanscore.lake.stores import open_store
from spanscore.lake.trino import trino_reader
from spanscore.storage.errors import QueryError, StorageError
from spanscore.storage.lake.trino_sql import read_only
from spanscore.util.errors import InputError
from support.process import command, eventually
from support.spans import STATUS, agent, llm, trace


def test_a_server_shows_a_lake_that_is_away_and_catches_up(serve, tmp_path):
    def shows(line):
        return f"spanscore_lake_{line}\n" in server.post("/metrics", method="GET").body.decode()

    (obstacle := tmp_path / "mount").touch()
    config = '[lake]\npath = "mount/lake"\ninterval = "0.1s"'
    server = serve("--evaluators", "function_choice", config=config)
    server.scored(trace(agent(tool_calls=[STATUS]), llm(STATUS)))
    eventually(lambda: shows("held_up 1.0") and shows("backlog_traces 1.0"))
    assert "Archiving is held up: Cannot use the lake at file://" in server.log.read_text()

    obstacle.unlink()
    eventually(lambda: shows("held_up 0.0") and shows("backlog_traces 0.0"))
    assert server.api("archive").json() == {"traces": 0, "lake": f"file://{obstacle}/lake"}
    assert server.stop() == 0
    report = json.loads(command("report", "--db", obstacle / "lake", "--format", "json").stdout)
    assert [(s["name"], s["passed"]) for s in report["scores"]] == [("function_choice", 1)]


@pytest.mark.parametrize(
    "line", ['path = "gs://a"', 'path = ""', 'path = "s3://"', 'path = "a"\nendpoint = "a:9000"']
)
def test_a_wrong_place_is_refused(tmp_path, line):
    (tmp_path / "a.toml").write_text(f"[lake]\n{line}")
    with pytest.raises(SettingsError, match=r"lake.*(s3://bucket/prefix|write a URL)"):
        load_settings(tmp_path / "a.toml")


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    for library in ("boto3", "trino"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"spanscore\[lake\]"):
        open_store(LakeSettings(path="s3://traces"))
    with pytest.raises(InputError, match=r"spanscore\[lake\]"), trino_reader("trino://127.0.0.1"):
        pass


@pytest.mark.parametrize("rest", ["", "127.0.0.1:port", "127.0.0.1/a/b'c", "me:word@127.0.0.1"])
def test_a_wrong_address_for_trino_is_refused(rest):
    with pytest.raises(InputError, match="Trino's"), trino_reader(f"trino://{rest}"):
        pass


def test_a_trino_that_is_not_there_is_named(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        with trino_reader(f"trino://{place}") as run, pytest.raises(StorageError, match=place):
            run("SELECT 1")
        monkeypatch.setenv("TRINO_PASSWORD", "word")
        with pytest.raises(InputError, match="TLS"), trino_reader(f"trino://{place}"):
            pass


def test_only_reading_is_sent_to_trino():
    assert read_only("-- a\n(SELECT 1);\n") == "-- a\n(SELECT 1)"
    for sql in ("", "DROP TABLE archive", "/* select */ explain analyze DELETE FROM archive"):
        with pytest.raises(QueryError, match="Only one SELECT"):
            read_only(sql)
