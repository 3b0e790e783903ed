import inspect
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import spanscore
from spanscore import evaluate, query
from spanscore.api import operations
from spanscore.client.location import Location
from spanscore.evaluators import Score
from spanscore.util.errors import ServerError
from support.process import ENVIRONMENT, eventually

DB = Path("spanscore.duckdb")
CALL = {"name": "order_status", "arguments": {"number": "1"}}
ROWS = [{"data": n, "target": "shipped", "expected": {"tool_calls": [CALL]}} for n in "12"]
EVALUATORS = ["exact_match", "function_choice", "parameter_extraction"]


@spanscore.tool
def order_status(number: str) -> str:
    """Look up an order."""
    return "shipped"


def rows(sql, **place):
    return [list(row.values()) for row in query(sql, **place)]


def check_stored(experiment_id, sql):
    ours = f"experiment_id = '{experiment_id}'"
    means = {"exact_match": 1, "function_choice": 1, "parameter_extraction": 0.5}
    assert sql(f"SELECT name, status, rows, average_scores FROM experiments WHERE {ours}") == [
        ["order_status", "finished", 2, means]
    ]
    assert sql(f"""
        SELECT r.input, r.status, span_count, c.name,
            s.attributes->>'eval.parameter_extraction.score',
            (SELECT count(*) FROM scores WHERE trace_id = r.trace_id)
        FROM experiment_rows r JOIN traces USING (trace_id, experiment_id)
        JOIN tool_calls c USING (trace_id) JOIN spans s USING (trace_id, span_id)
        WHERE {ours} ORDER BY row_index""") == [
        ["1", "passed", 2, "order_status", "1.0", 3],
        ["2", "wrong", 2, "order_status", "0.0", 3],
    ]


def test_a_run_is_stored_without_a_server_and_goes_with_its_traces():
    result = evaluate(ROWS, order_status, EVALUATORS)
    check_stored(result.experiment_id, rows)
    counts = "SELECT count(*) a, (SELECT count(*) FROM experiments) b FROM experiment_rows"
    for row, left in zip(result.rows, ([[1, 1]], [[0, 0]]), strict=True):
        with Location.of(DB).store() as client:
            client.call(operations()["delete"], {"trace_ids": [row.trace_id]})
        assert rows(counts) == left


def test_retention_spares_runs_unless_told_otherwise():
    evaluate(ROWS, order_status, EVALUATORS)
    evaluate([], order_status, EVALUATORS)
    for keep, left in ((True, 2), (False, 0)):
        with Location.of(DB).store() as client:
            client.call(operations()["prune"], {"max_age": "0.001s", "keep_experiments": keep})
        assert rows("SELECT count(*) FROM experiments") == [[left]]


def test_a_server_that_holds_the_file_takes_the_run_once_and_does_not_score_it(shared):
    # In a process of its own, since `connect()` cannot be undone.
    script = f"""
import spanscore
spanscore.connect({shared.url!r})
{inspect.getsource(order_status)}
print(spanscore.evaluate({ROWS}, order_status, {EVALUATORS}, db={str(shared.db)!r}).url)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    server, _, experiment_id = printed.strip().partition("/experiments/")
    assert server == shared.url
    shared.flush()
    check_stored(experiment_id, shared.sql)
    assert shared.api("experiment", {"run": {}, "rows": [1]}).status == 400


def test_rows_are_stored_as_the_run_goes(shared, monkeypatch):
    monkeypatch.setattr("spanscore.experiments.recorder._PAUSE_SECONDS", 0.05)

    def executor(n):
        ours = "SELECT status, rows FROM experiments WHERE name = 'as it goes'"
        return n and eventually(lambda: shared.sql(ours))

    data, anything = [{"data": 0}, {"data": 1}], {"any": lambda output: 1}
    result = evaluate(data, executor, anything, "as it goes", concurrency_limit=2, url=shared.url)
    assert result.rows[1].output == [["running", 1]]


def test_resuming_runs_only_what_is_left_of_the_same_unfinished_run(shared):
    calls = []

    def resumed(n):
        calls.append(n)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return n

    def run(count):
        data = [{"data": n} for n in range(count)]
        evaluators = {"parts": lambda output: {"odd": output % 2}}
        return evaluate(data, resumed, evaluators, resume=True, url=shared.url)

    with pytest.raises(KeyboardInterrupt):
        run(4)
    states = "SELECT status, rows FROM experiments WHERE name = 'resumed' ORDER BY started_at"
    assert shared.sql(states) == [["interrupted", 2]]
    run(1)
    result = run(4)
    assert calls == [0, 1, 2, 0, 2, 3]
    assert ([row.output for row in result.rows], str(result)) == (
        [0, 1, 2, 3],
        "odd: 0.50 (4 scored)",
    )
    run(4)
    assert shared.sql(states) == [["finished", 4], ["finished", 1], ["finished", 4]]


def test_any_value_is_stored_and_secrets_are_not():
    @dataclass
    class Point:
        x: float

    class Unprintable:
        def __str__(self):
            raise ValueError

    loop = []
    loop.append(loop)
    outputs = [Point(float("nan")), np.arange(2), loop, "\ud83e\0", 2**70, Unprintable(), "a@b.org"]
    Path("spanscore.toml").write_text('[redact]\npresets = ["email"]')
    evaluators = {
        'a "name" \\': lambda output: Score(1, True, "a@b.org \ud83e", metrics={"m": 1}),
        "odd": lambda output: Score(1, True, source="elsewhere"),
    }
    data = [{"data": n, "metadata": {1: "a@b.org"}} for n in range(len(outputs))]
    assert evaluate(data, outputs.__getitem__, evaluators, metadata={"by": "a@b.org"}).stored
    stored = [text for [text] in rows("SELECT output FROM experiment_rows ORDER BY row_index")]
    assert stored[:-1] == ['{"x":"nan"}', "[0,1]", '["…"]', "\ufffd\0", str(2**70), "<Unprintable>"]
    views = ("experiments", "experiment_rows", "spans", "scores", "traces")
    everything = " UNION ALL ".join(f"SELECT v::VARCHAR FROM {view} v" for view in views)
    assert "a@b.org" not in str(rows(everything))


def test_a_database_that_cannot_be_written_does_not_cost_the_result(caplog):
    DB.mkdir()
    result = evaluate(ROWS, order_status, EVALUATORS)
    assert (result.stored, result.average_scores["exact_match"]) == (False, 1)
    assert "could not store the run" in caplog.text


def test_a_place_that_was_named_is_tried_before_any_row(shared):
    calls = []
    with pytest.raises(ServerError):
        evaluate(ROWS, calls.append, EVALUATORS, url=f"{shared.url}/elsewhere")
    assert calls == []
