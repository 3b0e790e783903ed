"""Retention, deletion, compaction and backups, on a collector that is at work."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest
from typer.testing import CliRunner

from spanscore.cli.commands import app
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.config.file import judge_file
from spanscore.evaluators.judge.state import State
from spanscore.evaluators.judge.verdicts import Verdict
from spanscore.storage import journal
from spanscore.storage.upkeep.retention import file_bytes
from spanscore.traces.model import EXPERIMENT_ID
from spanscore.util.errors import InputError
from support.local_collector import Local, label
from support.process import eventually
from support.spans import STATUS, agent, id_of, llm, request, retriever, tool, trace, value

DAY_NS = 86_400 * 10**9
RANDOM = random.Random(0)
TOTALS = """SELECT (SELECT count(*) FROM spans), (SELECT count(*) FROM traces),
    (SELECT count(*) FROM tool_calls), (SELECT count(*) FROM scores)"""


def conversation(root=None, *, days_ago=0, kilobytes=0):
    root = (
        agent(tool_calls=[STATUS])
        | (root or {})
        | {"pad": RANDOM.randbytes(kilobytes * 1000).hex()}
    )
    spans = trace(root, llm(STATUS), tool(STATUS), retriever("orders", ["They ship."]))
    for span in spans:
        span.start_time_unix_nano -= int(days_ago * DAY_NS)
        span.end_time_unix_nano -= int(days_ago * DAY_NS)
    return spans


def log_of(spans):
    record = {
        "trace_id": spans[0].trace_id,
        "time_unix_nano": spans[0].start_time_unix_nano,
        "body": value("hello"),
    }
    return LOGS.request(
        resource_logs=[{"scope_logs": [{"log_records": [record]}]}]
    ).SerializeToString()


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("content", [None, b"", b"notes" * 5000], ids=["blank", "empty", "text"])
def test_a_file_that_is_not_ours_is_neither_worked_on_nor_restored(tmp_path, content):
    duckdb.connect(file := tmp_path / "other.duckdb").close()
    if content is not None:
        file.write_bytes(content)
    before = file.read_bytes()
    for command in (["compact", "--db"], ["compare", "a", "--db"]):
        assert run(*command, file).exit_code == 2
    assert run("restore", file, "--db", tmp_path / "new.duckdb").exit_code == 2
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == before


def test_deletion_reaches_everything_and_compaction_wipes_it(tmp_path):
    with Local(tmp_path, redact={"presets": ["email"]}) as local:
        kept = conversation({"user.id": "bo@example.com", "session.id": "s2"})
        by_id, by_session = conversation(), conversation({"session.id": "s1"})
        by_user = [
            conversation({"user.id": "al@example.com"}),
            conversation({"enduser.id": 7}),
            conversation({"metadata": json.dumps({"user_id": "7"})}),
        ]
        by_own_key = conversation({"shop/customer": "7"})
        local.intake.export(LOGS, log_of(by_id))
        local.call("annotations", label(by_id, explanation="xylophone-secret"))
        local.call("expectations", [{"trace_id": id_of(by_id), "answer": "Yes."}])
        local.scored(kept, by_session, *by_user, by_own_key, by_id)
        with closing(State(judge_file(local.database.path))) as cache:
            cache.remember(b"key", Verdict("rude", "It said xylophone."))
            users = {"user_ids": ["al@example.com", "7"]}
            assert local.call("delete", users | {"dry_run": True}) == {"traces": 3}
            assert local.call("delete", users) == {"traces": 3, "spans": 12}
            assert cache.recall(b"key") is None
        assert (
            local.call("delete", {"user_ids": ["7"], "user_attribute": "shop/customer"})["traces"]
            == 1
        )
        everywhere = {
            "spans",
            "logs",
            "traces",
            "tool_calls",
            "documents",
            "scores",
            "reports",
            "expectations",
        }
        assert local.tables_with(id_of(by_id)) >= everywhere
        asked = {"trace_ids": [id_of(by_id).upper(), "0" * 32], "session_ids": ["s1"]}
        assert local.call("delete", asked)["traces"] == 2
        assert local.ids() == {id_of(kept)}
        assert local.tables_with(id_of(by_id)) == {"journal"}
        files = [path for path in tmp_path.iterdir() if path.is_file()]
        assert any(
            b"xylophone" in path.read_bytes()
            for path in files
            if "judge" not in path.name and path != local.database.path
        )
        local.call("compact")
        for asked in ({}, {"trace_ids": ["12"]}, {"user_ids": [""]}, {"users": ["a"]}):
            with pytest.raises(InputError):
                local.call("delete", asked)
    assert not any(b"xylophone" in path.read_bytes() for path in tmp_path.iterdir())
    # The newest rows were deleted, and their numbers must not be taken for done.
    with Local(tmp_path) as local:
        local.scored(conversation())
        assert local.queries.run(TOTALS).rows == [[8, 2, 2, 2]]


def test_retention_by_age_spares_labels_experiments_and_what_is_not_archived(tmp_path):
    with Local(tmp_path, lake={"path": str(tmp_path / "lake")}) as local:
        old, labelled, stray = (conversation(days_ago=9) for _ in range(3))
        experiment, new = conversation({EXPERIMENT_ID: "run"}, days_ago=9), conversation()
        local.call("annotations", label(labelled))
        local.intake.export(LOGS, log_of(stray), is_import=True)
        local.intake.export(LOGS, log_of(conversation(days_ago=9)))
        local.scored(old, labelled, experiment, new)
        assert local.call("prune", {"max_age": "7d"})["traces"] == 0
        assert local.queries.run("SELECT count(*) FROM logs").rows == [[1]]
        local.writer.write(lambda c: journal.set_mark(journal.LAKE, journal.last_position(c), c))
        local.scored(unarchived := conversation(days_ago=9))
        assert local.call("prune", {"max_age": "7d"}) == {"traces": 1, "spans": 4}
        assert local.tables_with(id_of(old)) == set()
        local.call("prune", {"max_age": "7d", "keep_labelled": False})
        assert local.ids() == set(map(id_of, (experiment, new, unarchived)))
        local.call("prune", {"max_age": "7d", "keep_experiments": False})
        assert local.ids() == set(map(id_of, (new, unarchived)))


def test_a_wrong_clock_costs_no_fresh_trace_and_is_named(tmp_path):
    with Local(tmp_path, retention={"max_age": "7d"}) as local:
        zero, slow, wrong_year, future = (conversation(days_ago=n) for n in (0, 9, 365, -365))
        zero[0].start_time_unix_nano = 0
        local.scored(zero, slow, wrong_year, future)
        assert local.call("prune")["traces"] == 0
        sound = "SELECT bool_and(duration_ms < 60000 AND start_time < now() + INTERVAL 1 MINUTE)"
        assert local.queries.run(f"{sound} FROM traces").rows == [[True]]
        local.call("prune", {"max_age": "7d"})
        assert local.ids() == set(map(id_of, (zero, wrong_year, future)))
    report = " ".join(run("doctor", "--hours", 1, "--db", local.database.path).output.split())
    assert all(skew in report for skew in ("a time of 0", "clock is ahead", "clock is slow"))


def test_retention_by_size_takes_the_oldest_and_returns_the_space(tmp_path):
    with Local(tmp_path, retention={"max_size": "20MB"}) as local:
        traces = [conversation(days_ago=60 - n, kilobytes=400) for n in range(60)]
        local.call("annotations", label(traces[0]))
        local.scored(*traces[30:])
        local.scored(*traces[:30])
        assert file_bytes(local.database.path) > 24e6
        deleted = local.call("prune")["traces"]
        assert file_bytes(local.database.path) <= 20e6
        assert deleted < 50
        assert local.ids() == set(map(id_of, [traces[0], *traces[1 + deleted :]]))
        assert local.call("prune")["traces"] == 0


def test_compaction_and_backup_lose_nothing_under_load_or_a_kill(serve, tmp_path):
    config = '[retention]\nmax_age = "7d"\n[limits]\nquiet_seconds = 0'
    with Local(tmp_path) as local:
        old = [span for _ in range(30) for span in conversation(days_ago=9, kilobytes=400)]
        local.intake.export(TRACES, request(old).SerializeToString(), is_import=True)
        local.scored()
    local.database.path.rename(tmp_path / "test.duckdb")
    server = serve("--evaluators", "function_choice", config=config)
    eventually(lambda: server.sql(TOTALS) == [[0, 0, 0, 0]])
    sent, done = [], threading.Event()

    def send():
        while not done.wait(0.05):
            server.send(spans := conversation(kilobytes=20))
            sent.append(id_of(spans))

    backup = tmp_path / "backups" / "monday.duckdb"
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)
        try:
            eventually(lambda: len(sent) > 2)
            before = file_bytes(server.db)
            assert (compacted := run("compact", "--db", server.db)).exit_code == 0, compacted.output
            assert file_bytes(server.db) < before - 5e6
            acknowledged = set(sent)
            assert (saved := run("backup", backup, "--db", server.db)).exit_code == 0, saved.output
        finally:
            done.set()
        sending.result()
    assert "in use" in run("restore", backup, "--db", server.db, "--replace").output
    assert "--replace" in run("backup", backup, "--url", server.url).output

    with ThreadPoolExecutor(1) as thread:
        compacting = thread.submit(server.api, "compact")
        eventually(lambda: list(tmp_path.glob("*.work/*/copy.duckdb")) or compacting.done())
        server.kill()
    server.start()
    server.flush()
    assert server.sql(TOTALS) == [[4 * len(sent), *[len(sent)] * 3]]
    assert not list(tmp_path.glob("*.work/*"))
    positions = "SELECT count(*) = count(DISTINCT position) FROM private.journal"
    assert server.sql(positions) == [[True]]
    server.send(after := conversation())
    server.kill()

    damaged = bytearray(backup.read_bytes())
    damaged[20_000::100_000] = bytes(byte ^ 1 for byte in damaged[20_000::100_000])
    (tmp_path / "damaged").write_bytes(damaged)
    refused = run("restore", tmp_path / "damaged", "--db", server.db, "--replace")
    assert refused.exit_code == 2 and "nothing was changed" in refused.output
    assert run("restore", backup, "--db", server.db, "--replace").exit_code == 0
    server.db.rename(local.database.path)
    with Local(tmp_path) as local:
        local.scored()
        restored = local.ids()
        assert restored >= acknowledged and id_of(after) not in restored
        assert local.queries.run(TOTALS).rows == [[4 * len(restored), *[len(restored)] * 3]]
