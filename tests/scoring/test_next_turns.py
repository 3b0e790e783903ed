"""A turn is scored again when the user's next message comes, for the rules that read it."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry

from spanscore import evaluate
from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import ConfigFile
from spanscore.lake.archiver import Archiver
from spanscore.lake.stores import Folder
from spanscore.monitors.runner import watch_of
from spanscore.scoring.stored_traces import load_traces
from spanscore.storage.arrow import append
from spanscore.storage.rows import PendingRow, Results, ScoreRow, trace_key
from spanscore.storage.scoring.results import save_scored
from spanscore.traces.turns import AWAITED, CONTINUED, MISSING, NO_NEXT_TURN, NO_SESSION
from spanscore.upkeep.deletion import delete_chosen
from spanscore.util.errors import InputError
from support.own_evaluators import objects
from support.spans import KIND, agent, id_of, request, trace

WAITS, GOES_ON, GONE = (NO_NEXT_TURN[why] for why in (AWAITED, CONTINUED, MISSING))


def session(*exchanges, history=False):
    """A trace for each question and answer. Answers are "Done." unless given."""
    traces, said, name = [], [], f"chat-{time.time_ns()}"
    for exchange in exchanges:
        question, answer = exchange if isinstance(exchange, tuple) else (exchange, "Done.")
        said = [*(said if history else ()), ("user", question)]
        call = {KIND: "LLM"}
        for n, (role, text) in enumerate(said):
            call |= {
                f"llm.input_messages.{n}.message.{k}": v
                for k, v in (("role", role), ("content", text))
            }
        traces.append(trace(agent(question, answer) | {"session.id": name}, call))
        said.append(("assistant", answer))
    return traces


def column(collector, traces, what="explanation", name="objects"):
    rows = collector.queries.run(f"SELECT trace_id, {what} FROM scores WHERE name = '{name}'").rows
    rows = [row for row in rows if row[0] in map(id_of, traces)]
    assert len(rows) == len(dict(rows))
    return [dict(rows).get(id_of(spans)) for spans in traces]


def test_only_the_rules_that_read_the_next_turn_run_again(collector):
    first, second = session("Book it.", ("No, Friday.", "Sorry."))
    alone, elsewhere = trace(agent()), session("Hello.")[0]
    elsewhere[-1].attributes[-1].CopyFrom(first[-1].attributes[-1])
    collector.intake.export(TRACES, request(elsewhere, "bank").SerializeToString())
    collector.scored(first, alone)
    assert column(collector, [first, alone]) == [WAITS, NO_SESSION]
    before = column(collector, [first], "created_at", "function_choice")
    collector.scored(second)
    assert column(collector, [first, second]) == ["No, Friday. / Sorry.", WAITS]
    assert column(collector, [first], "created_at", "function_choice") == before

    made = column(collector, [first], "created_at")
    collector.call("expectations", [{"trace_id": id_of(second), "answer": "Sorry."}])
    collector.scored()
    assert column(collector, [first], "created_at") == made
    with collector.database.cursor() as cursor:
        [found] = load_traces(cursor, [id_of(first)])
    assert [m.role for m in found.trace(collector.settings.tools).next_messages] == [
        "user",
        "assistant",
    ]


@settings(max_examples=2)
@given(st.permutations(range(8)), st.sets(st.integers(1, 7), min_size=1, max_size=2))
def test_the_order_of_arrival_is_no_matter(collector, order, flushes):
    traces = session("One.", ("No, two.", ""), ("No, two.", "Sorry."), "Three.")
    spans = [span for spans in traces for span in spans]
    for n, position in enumerate(order, 1):
        collector.intake.export(TRACES, request([spans[position]]).SerializeToString())
        if n in flushes or n == len(order):
            collector.scored()
    assert column(collector, traces) == ["No, two. / Sorry.", GOES_ON, "Three. / Done.", WAITS]


def test_a_history_tells_a_repeat_from_a_resumed_run_and_shows_a_missing_turn(collector):
    traces = session("Yes.", "Yes.", "Book it.", "Cancel it.", "No!", history=True)
    del traces[3]
    collector.scored(*traces)
    assert column(collector, traces) == ["Yes. / Done.", "Book it. / Done.", GONE, WAITS]


def test_a_deleted_turn_is_neither_quoted_nor_replaced_by_the_one_after(collector, tmp_path):
    traces = session("Book it.", "No, Zanzibar.", "No, not that.")
    collector.scored(*traces)
    archiver = Archiver(collector, Folder(tmp_path / "lake"), tmp_path)
    archiver.catch_up()
    with collector.database.cursor() as cursor:
        [[read]] = cursor.execute(
            "SELECT next_turn FROM private.scores WHERE explanation LIKE '%Zanzibar%'"
        ).fetchall()
    collector.delete(traces[1])
    assert collector.tables_with("Zanzibar") == set()
    archiver.catch_up()
    assert {file.part for file in archiver._lake.log.files.values()}.isdisjoint(
        {"superseded", "erased"}
    )

    # A worker had read the turn before it was deleted.
    ids = trace_key(id_of(traces[0])), id_of(traces[0])
    late = ScoreRow(*ids, "", "objects", "1", "scored", "code", "Zanzibar", next_turn=read)

    def save(cursor):
        append(cursor, "pending", done := [PendingRow(*ids, "objects", 3, 0, 0)])
        save_scored(Results(scores=[late]), done, cursor)

    collector.writer.write(save)
    collector.scored()
    assert column(collector, traces) == [GONE, None, WAITS]


def test_a_verdict_outlasts_its_expired_next_turn_without_the_words(collector):
    traces = session("Book it.", "No, Timbuktu.", "Thanks.")
    collector.scored(*traces[:2])
    delete_chosen(collector, lambda _: [id_of(traces[1])], everywhere=False)
    collector.scored(traces[2])
    assert collector.tables_with("Timbuktu") == set()
    assert column(collector, traces, "passed") == [False, None, None]


def test_monitors_count_the_late_verdict_once_and_last_turns_not_at_all(collector):
    registry = CollectorRegistry()
    config = ConfigFile(monitor=[{"score": "objects", "min_pass_rate": 0.5}])
    watch = watch_of(collector, config, "http://127.0.0.1", registry)

    def counts(*traces):
        collector.scored(*traces)
        watch.step()
        of = ({"score": "objects", "outcome": outcome} for outcome in ("not_passed", "skipped"))
        return [
            registry.get_sample_value("spanscore_traces_total", {"status": "ok"}),
            *(registry.get_sample_value("spanscore_scores_total", labels) for labels in of),
        ]

    traces, failed, skipped = counts()
    [blind] = [m for m in watch.monitors if m.identity.metric == "skipped"]
    sessions = [session("Book it.", "No.") for _ in range(25)]
    assert counts(*(first for first, _ in sessions)) == [traces + 25, failed, skipped]
    assert blind.breach(time.time() + 86_400) is None
    # The next message may come after the monitors have forgotten the turn.
    collector.writer.write(lambda cursor: cursor.execute("DELETE FROM private.counted"))
    assert counts(sessions[0][1]) == [traces + 26, failed + 1, skipped]
    collector.call("expectations", [{"trace_id": id_of(sessions[0][0]), "answer": "Done."}])
    assert counts()[1:] == [failed + 1, skipped]


def test_an_imported_verdict_stands_and_goes_with_its_next_turn(collector):
    traces = session("Book it.", "No, Samarkand.", "No, again.")
    collector.scored(*traces[:2])
    made = column(collector, traces[:1], "created_at")
    collector.move_out_and_in(*traces[:2])
    collector.scored(traces[2])
    assert column(collector, traces[:1], "created_at") == made
    assert column(collector, traces)[1:] == ["No, again. / Done.", WAITS]
    collector.delete(traces[1])
    assert collector.tables_with("Samarkand") == set()


def test_offline_a_row_or_a_column_gives_the_next_messages(tmp_path):
    def said(data):
        result = evaluate(data=data, executor=str, evaluators=[objects], db=tmp_path / "a.duckdb")
        return [
            getattr(o := row.outcomes["objects"], "explanation", None) or o.reason
            for row in result.rows
        ]

    (file := tmp_path / "a.csv").write_text("Question,Next message\nBook it.,No.\nHello.,\n")
    assert said(file) == ["No.", "The row has no next_messages, and no column next_message."]
    chat = [{"role": "user", "content": "No."}, {"role": "assistant", "content": "Sorry."}]
    rows = [{"data": "Book it.", "next_messages": given} for given in (chat, ["No.", "Sorry."])]
    assert said(rows) == ["No. / Sorry."] * 2
    with pytest.raises(InputError, match="starts with it"):
        said([{"data": "Book it.", "next_messages": chat[1:]}])
