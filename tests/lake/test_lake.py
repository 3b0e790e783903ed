"""A lake in a folder, read by DuckDB. `make test-lake` does the same with S3 and Trino."""

import json
import shutil
import time
from contextlib import contextmanager, nullcontext

import duckdb
import pytest

from spanscore.api import operations
from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import Settings
from spanscore.lake import compaction, delta_log
from spanscore.lake.archiver import Archiver
from spanscore.lake.stores import Folder
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.errors import StorageError
from spanscore.storage.lake import extraction
from spanscore.storage.lake.schema import VIEWS
from spanscore.upkeep.compaction import snapshot
from support.lake_views import contents, together
from support.spans import STATUS, TRACK, agent, id_of, llm, request, retriever, tool, trace

DAY_NS = 86_400 * 10**9
CHOICE = "SELECT passed FROM scores WHERE name = 'function_choice'"


def order(call=STATUS, *, days_ago=0, **root):
    spans = trace(
        agent(tool_calls=[STATUS]) | root, llm(call), tool(call), retriever("q", ["a", "b"])
    )
    for span in spans:
        span.start_time_unix_nano -= days_ago * DAY_NS
        span.end_time_unix_nano -= days_ago * DAY_NS
    return spans


def label(member, spans, text, **fields):
    given = {"trace_id": id_of(spans), "name": "tone", "label": text, "author": "a"} | fields
    operations()["annotations"](member.collector, [given])


def live_files(lake, part):
    state = delta_log.DeltaLog(Folder(lake.root), lake.root.parent)
    state.refresh()
    return [file for file in state.files.values() if file.part == part]


def is_on_disk(lake, text):
    with duckdb.connect() as connection:
        query = "SELECT contains(string_agg(r::VARCHAR), ?) FROM read_parquet(?) r"
        paths = (str(path).replace("[", "[[]") for path in lake.root.glob("day=*/*/*"))
        return any(connection.execute(query, [text, path]).fetchone()[0] for path in paths)


@contextmanager
def hours_later(hours):
    now = time.time
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + hours * 3600)
        yield


class Crash(BaseException):
    pass


class Watched(Folder):
    """Calls `watch` before and after each change to the folder."""

    def __init__(self, root, watch):
        super().__init__(root)
        self.watch = watch

    def create(self, name, data):
        self.watch("before commit")
        created = super().create(name, data)
        self.watch("after commit")
        return created

    def put(self, name, content):
        super().put(name, content)
        self.watch("after upload")


def once(moment, act):
    waiting = [act]
    return lambda now: waiting.pop()() if now == moment and waiting else None


def test_the_lake_has_every_column_of_the_five_views(one):
    assert {view: one.collector.queries.run(f"FROM {view}").columns for view in VIEWS} == VIEWS


def test_the_lake_is_the_sum_of_its_collectors(one, other, lake, monkeypatch):
    odd = order(**{"note": "né \0 '\" 🙂"})
    odd[0].start_time_unix_nano, odd[1].end_time_unix_nano = 1, 2**63 - 1
    one.score(order(), order(TRACK, days_ago=3), odd)
    label(one, odd, "kind")
    one.archive()
    monkeypatch.setattr(extraction, "_PORTION_BYTES", 1)
    other.archive(order(TRACK), order(days_ago=3))
    found = lake.contents()
    assert found == together(one.contents(), other.contents())
    assert [len(rows) for rows in found.values()] == [20, 5, 5, 10, 6]
    days = lake.sql("SELECT DISTINCT 'day=' || start_time::DATE FROM traces ORDER BY 1")
    assert [[path.name] for path in sorted(lake.root.glob("day=*"))] == days


def test_later_spans_scores_and_labels_supersede_earlier_ones(one, lake):
    *steps, root = spans = order(TRACK)
    root.start_time_unix_nano -= 2 * DAY_NS
    label(one, spans, "early", span_id=root.span_id.hex())
    one.archive(steps[:2], *(order() for _ in range(8)))
    one.archive(spans)
    assert lake.contents() == one.contents()
    assert lake.sql(f"{CHOICE} AND NOT passed") == [[False]]

    operations()["dismissals"](
        one.collector, [{"trace_id": id_of(spans), "name": "function_choice"}]
    )
    one.archive()
    assert lake.sql(f"{CHOICE} AND dismissed") == [[False]]

    label(one, spans, "rude")
    one.collector.writer.write(
        lambda cursor: cursor.execute("DELETE FROM private.scores WHERE NOT passed")
    )
    one.archive()
    assert lake.contents() == one.contents()
    assert lake.sql(f"{CHOICE} AND NOT passed") == []
    assert lake.sql("SELECT label FROM scores WHERE name = 'tone'") == [["rude"]]
    label(one, spans, None, remove=True)
    one.archive()
    assert lake.sql("FROM scores WHERE name = 'tone'") == []
    assert live_files(lake, "superseded")


@pytest.mark.parametrize("moment", ["after upload", "before commit", "after commit"])
def test_a_crash_neither_loses_nor_doubles(one, lake, moment):
    def crash():
        raise Crash

    first = one.archive(order())
    before = one.contents()
    label(one, first, "kind")
    one.score(order(TRACK))
    one.restart(Watched(lake.root, once(moment, crash)))
    with pytest.raises(Crash):
        one.archive()
    assert lake.contents() == (one.contents() if moment == "after commit" else before)
    one.restart()
    one.archive()
    assert lake.contents() == one.contents()


def test_small_files_are_merged_unseen_by_readers(one, lake, monkeypatch):
    monkeypatch.setattr(delta_log, "CHECKPOINT_COMMITS", 2)
    for _ in range(3):
        one.archive(order())
    assert len(live_files(lake, "spans")) == 3
    expected, seen = one.contents(), []
    monkeypatch.setattr(compaction, "FAN_IN", 3)
    with lake.reader() as began_earlier:
        one.restart(
            Watched(lake.root, lambda _: seen.append(lake.sql("SELECT count(*) FROM spans")))
        )
        one.archive()
        one.restart()
        one.archive()
        assert contents(began_earlier) == expected
    assert len(seen) > 6 and all(count == [[12]] for count in seen)
    assert len(live_files(lake, "spans")) == 1

    with hours_later(25):
        one.restart()
        one.archive()
    assert len(list(lake.root.glob("day=*/part=spans/*"))) == 1
    assert not (lake.root / f"_delta_log/{0:020}.json").exists()
    assert lake.contents() == expected


def test_a_merge_gives_way_to_a_change_that_overtakes_it(one, other, lake, monkeypatch):
    doomed = one.archive(order())
    one.archive(order())
    other.call("delete", trace_ids=[id_of(doomed)])
    monkeypatch.setattr(compaction, "FAN_IN", 2)
    one.restart(Watched(lake.root, once("before commit", other.archive)))
    one.archive()
    assert lake.sql("SELECT count(*), count(DISTINCT trace_id) FROM spans") == [[4, 1]]


def test_a_trace_that_two_collectors_commit_at_once_counts_once(one, other, lake):
    whole, split = order(), order()
    one.archive()
    one.score(whole, split[2:])
    other.score(whole, split[:3])
    one.restart(Watched(lake.root, once("before commit", other.archive)))
    one.archive()
    assert lake.sql("SELECT count(*), count(DISTINCT span_id) FROM spans") == [[8, 8]]
    assert lake.sql("SELECT span_count, name FROM traces ORDER BY 1") == [
        [2, "agent"],
        [4, "agent"],
    ]


def test_retention_waits_for_the_lake_and_leaves_it_alone(one, other, lake):
    *early, late, root = old = order(days_ago=3)
    one.archive()
    one.score([*early, root])
    assert one.call("prune", max_age="1d")["traces"] == 0
    one.archive()
    archived = one.contents()
    assert one.call("prune", max_age="1d")["traces"] == 1
    one.archive()
    assert lake.contents() == archived

    label(one, old, "kind")
    one.archive([late])
    label(other, old, "rude")
    other.archive()
    assert lake.contents()["traces"] == archived["traces"]
    assert lake.sql("SELECT count(*) FROM spans") == [[4]]
    assert lake.sql("SELECT name, label FROM scores WHERE source = 'human'") == [["tone", "rude"]]
    assert lake.sql(CHOICE) == [[True]]


def test_retention_spares_a_late_span_and_a_label_that_are_on_their_way(one, lake):
    late, *early = order(days_ago=3)
    one.archive(early)
    with one.collector.assembly_paused():
        one.collector.intake.export(TRACES, request([late]).SerializeToString())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(one.collector, "assembly_paused", nullcontext)
            label(one, order(), "kind")
            one.call("prune", max_age="0.001s", keep_labelled=False)
    one.collector.scoring.flush()
    one.archive()
    assert lake.sql("SELECT count(*) FROM spans") == [[4]]
    assert lake.sql("SELECT label FROM scores WHERE name = 'tone'") == [["kind"]]
    assert one.call("prune", max_age="0.001s", keep_labelled=False) == {"traces": 1, "spans": 4}
    assert one.contents()["scores"] == []


def test_a_label_counts_once_however_its_span_is_named(one, other, lake):
    step, *rest = spans = order()
    one.score([step])
    label(one, spans, "early", span_id=step.span_id.hex())
    one.archive()
    one.archive(rest)
    assert lake.contents() == one.contents()

    label(one, spans, "kind")
    one.archive()
    label(other, spans, "rude", span_id=rest[-1].span_id.hex())
    other.archive()
    assert lake.sql("SELECT label FROM scores WHERE name = 'tone' ORDER BY 1") == [
        ["early"],
        ["rude"],
    ]


def test_deletion_reaches_the_lakes_views_and_then_its_files(one, other, lake):
    held = order(**{"user.id": "secret-1"})
    carried = {f"annotations.0.annotation.{key}": "secret-2" for key in ("name", "label")}
    late, *elsewhere = order(days_ago=9, **carried)
    one.score(held, order())
    label(one, held, "secret-3")
    one.archive()
    other.archive(elsewhere)
    assert is_on_disk(lake, "secret-")
    deleted = one.call("delete", user_ids=["secret-1"], trace_ids=[id_of(elsewhere)])
    assert deleted["traces"] == 2
    assert lake.contents() == one.contents()

    other.collector.writer.write(lambda cursor: cursor.execute("DELETE FROM private.lake"))
    other.archive([late])
    assert lake.contents() == one.contents()
    with hours_later(2):
        one.restart()
        one.archive()
    assert not is_on_disk(lake, "secret-")

    one.archive(held)
    assert lake.contents() == one.contents()


def test_a_restored_backup_undoes_nothing(one, lake, tmp_path):
    labelled, erased, grown = order(), order(), order()
    one.archive()
    one.score(labelled, erased, grown[1:])
    label(one, labelled, "kind")
    with snapshot(one.collector) as backup:
        shutil.copy(backup, tmp_path / "restored")
    label(one, labelled, "rude")
    one.call("delete", trace_ids=[id_of(erased)])
    one.archive(grown, order())
    with Store(tmp_path / "restored", Settings()) as restored:
        assert Archiver(restored, Folder(lake.root), tmp_path).catch_up() == 3
    assert lake.contents() == one.contents()


def test_a_missing_lake_holds_archiving_until_it_is_back_or_given_up(one, other, lake):
    one.archive(order())
    mounted = lake.root.rename(lake.root.with_name("volume"))
    with pytest.raises(StorageError, match="sync --new"):
        one.archive(order(days_ago=3))
    assert one.call("prune", max_age="1d")["traces"] == 0 and not lake.root.exists()
    other.archive()
    with pytest.raises(StorageError, match="sync --new"):
        one.archive()
    shutil.rmtree(lake.root)
    mounted.rename(lake.root)
    one.archive()
    assert lake.contents() == one.contents()
    shutil.rmtree(lake.root)
    one.call("archive", new=True)
    assert lake.contents() == one.contents()


def test_a_lake_that_was_restored_from_an_older_copy_is_filled_again(one, lake):
    one.archive(order())
    older = shutil.copytree(lake.root, lake.root.with_name("older"))
    one.archive(order())
    shutil.rmtree(lake.root)
    older.rename(lake.root)
    one.archive()
    assert lake.contents() == one.contents()


def test_deletion_reaches_what_only_the_lake_holds_or_fails(one, lake):
    theirs = [order(days_ago=3, **{key: "7"}) for key in ("user.id", "session.id")]
    one.archive(*theirs, order())
    assert one.call("prune", max_age="1d")["traces"] == 2
    asked = {"user_ids": ["7"], "session_ids": ["7"]}
    mounted = lake.root.rename(lake.root.with_name("volume"))
    with pytest.raises(StorageError, match="not from the lake"):
        one.call("delete", **asked)
    assert one.call("delete", no_lake=True, **asked)["traces"] == 0
    mounted.rename(lake.root)
    assert one.call("delete", dry_run=True, **asked) == {"traces": 2}
    one.call("delete", **asked)
    assert lake.contents() == one.contents()


@pytest.mark.parametrize(
    ("first_commit", "complaint"),
    [
        (None, "no whole _delta_log"),
        ("{", "cannot be read"),
        (json.dumps({"metaData": {"configuration": {}}}), "another program"),
    ],
)
def test_what_is_not_a_whole_lake_is_left_alone(one, lake, first_commit, complaint):
    (lake.root / "day=2026-01-01").mkdir(parents=True)
    (lake.root / "day=2026-01-01/a.parquet").touch()
    if first_commit:
        (lake.root / "_delta_log").mkdir()
        (lake.root / f"_delta_log/{0:020}.json").write_text(first_commit)
    before = sorted(lake.root.rglob("*"))
    with pytest.raises(StorageError, match=complaint):
        one.archive()
    assert sorted(lake.root.rglob("*")) == before


def test_older_traces_get_the_new_columns_here_and_in_the_lake_but_are_no_news(one, lake):
    turn = agent(answer="Sorry.", tool_calls=[STATUS]) | {"user.id": "ann", "session.id": "s"}
    one.score(trace(turn, llm(STATUS, tokens=9), tool(STATUS, "Error: no")), trace(turn))
    whole, store = one.contents(), one.collector
    added = "user_id service_version models tool_errors expected_tool_calls".split()  # noqa: SIM905
    as_format_2 = f"""UPDATE private.traces SET {", ".join(f"{c} = NULL" for c in added)};
        UPDATE private.tool_calls SET duration_ms = NULL, error = NULL;
        DELETE FROM private.model_calls"""
    store.writer.write(lambda cursor: cursor.execute(as_format_2))
    one.archive()
    assert lake.sql("SELECT count(user_id) FROM traces") == [[0]]
    with store.database.cursor() as cursor:
        before = journal.last_position(cursor)
        assert store.scoring._quick._upgrade_older_traces()
        assert journal.scored_after(cursor, before, [], 10) == ([], before + 2)
    one.archive()
    assert one.contents() == lake.contents() == whole
    query = "SELECT * EXCLUDE (start_time, end_time) FROM conversations"
    assert lake.sql(query) == store.queries.run(query).rows != []
