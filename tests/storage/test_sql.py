"""Users' SQL can read, and do nothing else."""

import pytest

from spanscore.storage.database import Database
from spanscore.storage.errors import QueryError
from spanscore.storage.query.runner import MAX_ROWS, Queries
from support.spans import agent, trace


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    with Database(tmp_path_factory.mktemp("sql") / "sql.duckdb") as database:
        yield Queries(database)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM private.spans",
        "DROP VIEW spans",
        "SELECT 1; SELECT 2",
        "COMMIT; INSERT INTO private.progress VALUES (1)",
        "WITH x AS (COPY (SELECT 1) TO '{file}.out') SELECT 1",
        "WITH x AS (INSERT INTO private.progress VALUES (1) RETURNING *) FROM x",
        "FROM checkpoint()",
        "FROM query('FROM checkpoint()')",
        "SELECT (FROM enable_logging())",
        "FROM read_text('{file}')",
        "FROM '{file}'",
        "FROM glob('*')",
        "SELECT sleep_ms(1)",
        "ATTACH '{file}.db'",
        "INSTALL httpfs",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "PRAGMA enable_profiling",
        "EXPLAIN ANALYZE DELETE FROM private.spans",
        "SELECT 1\0; DELETE FROM private.spans",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        "",
        "SELEC 1",
        "SELECT 'nan'::JSON",
        "SELECT (repeat('[', 900) || repeat(']', 900))::JSON",
        "FROM nowhere",
    ],
    ids=lambda sql: ascii(sql[:40]),
)
def test_refused(queries, tmp_path, sql):
    file = tmp_path / "secret.csv"
    file.write_text("a\nhidden\n")
    with pytest.raises(QueryError) as refusal:
        queries.run(sql.replace("{file}", str(file)))
    assert "hidden" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == [file]
    assert queries.run("SELECT count(*) FROM private.progress").rows == [[0]]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT 1 AS a, 2 AS a; -- done", [[1, 2]]),
        (
            """SELECT '{"a": [1]}'::JSON, [1, NULL], 1.50, 'nan'::DOUBLE""",
            [[{"a": [1]}, [1, None], 1.5, "NaN"]],
        ),
        ("SELECT TIMESTAMPTZ '2026-01-02 03:04:05+01'", [["2026-01-02T02:04:05.000000Z"]]),
        ("FROM range(3) ORDER BY 1 DESC", [[2], [1], [0]]),
        ("PIVOT (SELECT 'a' AS k, 1 AS v) ON k IN ('a') USING sum(v)", [[1]]),
        (
            "WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n + 1 FROM t WHERE n < 2) FROM t",
            [[1], [2]],
        ),
        ("SELECT count(*) FROM (DESCRIBE documents) WHERE column_name = 'relevant'", [[1]]),
        ("SELECT 'DELETE; read_text(x)'", [["DELETE; read_text(x)"]]),
    ],
)
def test_allowed(queries, sql, rows):
    assert queries.run(sql).rows == rows


def test_a_large_result_says_that_it_was_cut(queries):
    assert queries.run(f"FROM range({MAX_ROWS})").note is None
    many = queries.run("FROM range(1000000000000)")
    assert len(many.rows) == MAX_ROWS and "cut" in many.note
    wide = queries.run("SELECT repeat('x', 30000000) FROM range(3)")
    assert len(wide.rows) == 2 and "cut" in wide.note


ENDLESS = {
    "SELECT sum(hash(range)) FROM range(1000000000000)": "query_seconds",
    "SELECT levenshtein(repeat('a', 3000000), repeat('b', 3000000))": "Planning",
    "SELECT range AS a0"
    + "".join(f", a{n} + a{n} AS a{n + 1}" for n in range(40))
    + " FROM range(1)": "Planning",
}
GREEDY = {
    "SELECT len(list(range::VARCHAR || repeat('x', 1000))) FROM range(1000000000)": "emory",
    "SELECT len(range(2000000000 + range)) FROM range(1)": "ran out of memory",
}


@pytest.mark.parametrize(("seconds", "runaways"), [(1.5, ENDLESS), (60, GREEDY)])
def test_a_runaway_query_is_stopped_and_ingest_goes_on(serve, seconds, runaways):
    server = serve("--evaluators", "none", config=f"[limits]\nquery_seconds = {seconds}")
    for count, (sql, reason) in enumerate(runaways.items(), 1):
        reply = server.api("sql", {"sql": sql})
        assert reply.status == 400 and reason in reply.json()["error"]
        server.send(trace(agent()))
        assert server.sql("SELECT count(*) FROM spans") == [[count]]


def test_a_query_that_heeds_no_interrupt_holds_up_neither_ingest_nor_the_stop(serve):
    server = serve("--evaluators", "none", config="[limits]\nquery_seconds = 0.5")
    endless = "SELECT levenshtein(repeat('a', n), repeat('b', n)) FROM range(3000000, 3000001) r(n)"
    assert "stopped" in server.api("sql", {"sql": endless}).json()["error"]
    server.send(trace(agent()))
    assert server.stop() == 0
    server.start()
    assert server.sql("SELECT count(*) FROM spans") == [[1]]
