"""A narrowed query has the result that the whole view gives."""

import pytest

from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import load_settings
from spanscore.service.store import Store
from spanscore.storage.arrow import append
from spanscore.storage.query.spans_rewrite import narrowed
from spanscore.storage.rows import Delivery, ReportRow, ScoreRow, trace_key
from support.spans import STATUS, agent, id_of, llm, request, trace

NEWEST = "ORDER BY start_time DESC, span_id"
CHOICE = "attributes->>'eval.choice.score'"


@pytest.fixture(scope="module")
def cursor(tmp_path_factory):
    traces = [trace(agent() | {"session.id": f"s{n % 4}"}, llm(STATUS)) for n in range(20)]
    traces.append(trace(agent() | {"eval.sent.score": 0.25}))
    scores, labels = [], []
    for n, spans in enumerate(traces):
        trace_id = id_of(spans)
        for span in spans:
            ids = trace_id, span.span_id.hex()
            for name in ("choice", "tone"):
                row = ScoreRow(trace_key(trace_id), *ids, name, "1", "scored", "code", "Why.")
                scores.append(row._replace(score=n / 32))
            labels.append(ReportRow(*ids, "a.b", "scored", n, None, None, None, "human", "ann"))
    path = tmp_path_factory.mktemp("narrowing") / "test.duckdb"
    with Store(path, load_settings(None, "none")) as store:
        body = request([span for spans in traces for span in spans]).SerializeToString()
        store.intake.export(TRACES, body)
        store.intake.deliver(Delivery(annotations=labels))
        store.writer.write(lambda cursor: append(cursor, "scores", scores))
        with store.database.cursor() as cursor:
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor


def clause_of(cursor, sql):
    clause = narrowed(cursor, sql, 1000)
    whole, narrow = (
        cursor.execute(f"{start} SELECT COLUMNS(*)::VARCHAR FROM query(?)", [sql]).fetchall()
        for start in ("", clause)
    )
    assert whole and narrow == whole
    return clause


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT * FROM spans {NEWEST} LIMIT 3",
        f"FROM Spans s WHERE s.kind = 'llm' {NEWEST} LIMIT 3 OFFSET 7",
        f"SELECT {CHOICE} AS c, span_id FROM spans ORDER BY c DESC, 2 LIMIT 3",
        f"SELECT {CHOICE} AS name, span_id FROM spans ORDER BY name DESC, span_id LIMIT 3",
        f"FROM spans ORDER BY {CHOICE} DESC, span_id LIMIT 3",
        f"SELECT name, attributes FROM spans WHERE ({CHOICE}) < '0.5' {NEWEST} LIMIT 3",
        f"FROM spans WHERE ({CHOICE}) = '0.5' {NEWEST}",
        f"SELECT max({CHOICE}), count(*) FROM spans WHERE session_id = 's1'",
        f"SELECT attributes, count(*) OVER () FROM spans WHERE kind = 'llm' {NEWEST} LIMIT 1",
    ],
)
@pytest.mark.parametrize("most_named", [500, 0])
def test_only_the_traces_that_are_read_get_their_scores(cursor, sql, most_named, monkeypatch):
    monkeypatch.setattr("spanscore.storage.query.spans_rewrite._MOST_NAMED", most_named)
    assert "trace_id IN" in clause_of(cursor, sql)


@pytest.mark.parametrize(
    ("sql", "condition"),
    [
        (f"SELECT max({CHOICE}) FROM spans JOIN spans_b USING (kind)", "'choice'"),
        (
            """SELECT max(json_extract(attributes, '$."annotation.a.b.score"')) FROM spans""",
            "'a.b'",
        ),
        ("SELECT max(s.attributes->>'input.value') FROM spans s", "as_sent"),
    ],
)
def test_only_the_scores_that_are_named_are_merged(cursor, sql, condition):
    assert condition in clause_of(cursor, f"WITH spans_b AS (SELECT 'llm' AS kind) {sql}")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*), max({CHOICE}) FROM spans LIMIT 1",
        f"SELECT kind, count(*), max({CHOICE}) FROM spans GROUP BY ALL ORDER BY 1 LIMIT 1",
        "SELECT DISTINCT len(json_keys(attributes)) FROM spans ORDER BY 1 LIMIT 2",
        f"SELECT attributes, count(*) OVER () FROM spans {NEWEST} LIMIT 1",
        f"SELECT attributes, (SELECT count(*) FROM spans) FROM spans {NEWEST} LIMIT 1",
        f"FROM spans {NEWEST} LIMIT 10%",
        f"FROM spans {NEWEST} LIMIT 1 + 2",
        f"FROM spans {NEWEST} OFFSET 30",
        f"SELECT {CHOICE} AS c FROM spans WHERE c > '0.5' ORDER BY c",
        f"SELECT to_json(s) FROM spans s {NEWEST}",
        f"SELECT spans FROM spans {NEWEST}",
        f"SELECT main.spans.attributes FROM spans {NEWEST} LIMIT 1",
        f"SELECT #16 FROM spans {NEWEST}",
        f"SELECT COLUMNS('attr') FROM spans {NEWEST}",
        f"SELECT attributes->>'/eval.tone.score' FROM spans {NEWEST}",
        f"SELECT attributes->'eval.choice.score' FROM spans {NEWEST}",
        f"SELECT attributes->>('eval.' || 'tone.score') FROM spans {NEWEST}",
        "SELECT p FROM spans s(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) ORDER BY b LIMIT 2",
        "SELECT count(*) FROM spans JOIN private.spans p USING (attributes)",
        "WITH spans AS (SELECT 1 AS attributes) FROM spans LIMIT 1",
        f"(FROM spans {NEWEST} LIMIT 1) UNION ALL FROM spans ORDER BY span_id LIMIT 3",
        "SELECT count(*), max(attributes) FROM spans WHERE name = 'no such name'",
        "FROM spans ORDER BY 16 DESC, span_id LIMIT 3",
        "SELECT span_id AS trace_id, attributes FROM spans ORDER BY ALL LIMIT 3",
        "SELECT attributes FROM spans ORDER BY attributes DESC LIMIT 3",
        f"SELECT * REPLACE ({CHOICE} AS name) FROM spans ORDER BY name DESC, span_id LIMIT 3",
        "SELECT column_name FROM (DESCRIBE spans)",
    ],
)
@pytest.mark.parametrize("scores_a_slice", [1000, 50])
def test_other_queries_keep_their_results(cursor, sql, scores_a_slice, monkeypatch):
    monkeypatch.setattr("spanscore.storage.query.spans_rewrite._SCORES_A_SLICE", scores_a_slice)
    clause_of(cursor, sql)


def test_a_score_is_read_without_the_attributes_unless_the_sender_set_it(cursor):
    sql = f"SELECT max({CHOICE}), max(attributes->>'eval.sent.score') FROM spans"
    clause = clause_of(cursor, sql)
    assert "has_scores" in clause
    assert cursor.execute(f"{clause} {sql}").fetchall() == [("0.625", "0.25")]
    assert "has_scores" not in clause_of(cursor, f"{sql} WHERE (attributes->>'session.id') = 's1'")
