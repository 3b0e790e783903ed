"""Makes a query of `spans` quick, by merging in only the scores that it can see.

DuckDB carries neither a LIMIT nor most filters through the view's join, and would gather every
score in the file. So a WITH clause puts a smaller `spans` in the view's place. It holds fewer
traces or fewer scores, but all that the query's result depends on.
"""

import json
import math
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.query import shapes as shapes
from spanscore.storage.query.syntax import Node, parsed
from spanscore.storage.rows import trace_key

_MOST_ROWS = 200_000
# Up to this many traces are named. More are only bounded by time.
_MOST_NAMED = 500
_SCORES_A_SLICE = 80_000
# Most senders' attributes hold no score, and need not be decompressed to look for one.
_WITHOUT_ATTRIBUTES = """
    FROM private.spans WHERE {0} AND has_scores IS NOT false
    UNION ALL SELECT * REPLACE ('{{}}'::JSON AS attributes)
    FROM private.spans WHERE {0} AND NOT has_scores"""
_KEYS = "SELECT trace_id AS narrowed_trace, epoch_us(start_time) AS narrowed_time"


class _Found(NamedTuple):
    rows: int
    first_us: int
    last_us: int
    trace_ids: list[str]


def narrowed(cursor: Cursor, sql: str, fetched: int = _MOST_ROWS + 1) -> str:
    """A WITH clause, or nothing, to put before `query(sql)`, of which `fetched` rows are used.

    The cursor must have just begun a read-only transaction, and the clause holds for that.
    """
    tree = parsed(cursor, sql)
    if not shapes.names_spans(tree):
        return ""
    names, select = shapes.scores_read(tree), tree["statements"][0]["node"]
    if (names == set() and not shapes.names_cost(tree)) or not shapes.reads_spans_alone(select):
        return _stand_in(cursor, tree)
    found = _first(cursor, select, fetched) or _matching(cursor, select)
    if not found or found.rows > _MOST_ROWS:
        return _stand_in(cursor, tree)
    if not found.rows:
        return _stand_in(cursor, tree, "false", "false", "false")
    first, last = (f"make_timestamptz({us})" for us in (found.first_us, found.last_us))
    spans, ids = f"start_time BETWEEN {first} AND {last}", found.trace_ids
    if len(ids) > _MOST_NAMED:
        traces = f"SELECT trace_id FROM private.spans WHERE {spans}"
        return _stand_in(cursor, tree, spans, f"trace_id IN ({traces})")
    keys = f"trace_key IN ({', '.join(str(trace_key(trace_id)) for trace_id in ids)})"
    return _stand_in(
        cursor, tree, f"{spans} AND {keys}", f"trace_id IN ({', '.join(map(repr, ids))})", keys
    )


def _stand_in(
    cursor: Cursor, reader: Node, spans: str = "true", traces: str = "true", keys: str = ""
) -> str:
    """For the query `reader`, with conditions on the stored spans and on what is merged in.

    `keys` says the same as `traces`, and is quicker where a table has them.
    """
    names = shapes.scores_read(reader)
    calls = (keys or traces) if names is None or shapes.names_cost(reader) else "false"
    is_lean = names and shapes.reads_only_scores(reader)
    stored = (_WITHOUT_ATTRIBUTES if is_lean else "FROM private.spans WHERE {}").format(spans)
    start = f"WITH narrowed_spans AS NOT MATERIALIZED ({stored}),"
    if names == set() and calls == "false":
        return f"{start} spans AS NOT MATERIALIZED (FROM private.as_sent(narrowed_spans))"
    scores = traces
    if names is not None:
        scores += f" AND name IN ({', '.join(map(repr, names))})" if names else " AND false"
    patches = _in_slices(cursor, scores) if names is None and not keys else _patches(scores)
    return f"""{start}
        narrowed_patches AS NOT MATERIALIZED ({patches}),
        narrowed_calls AS NOT MATERIALIZED (FROM private.model_calls WHERE {calls}),
        spans AS NOT MATERIALIZED (
            FROM private.patched(narrowed_spans, narrowed_patches, narrowed_calls)
        )"""


def _patches(scores: str) -> str:
    return f"""WITH narrowed_scores AS NOT MATERIALIZED (FROM main.scores WHERE {scores})
        FROM private.patches(narrowed_scores)"""


def _in_slices(cursor: Cursor, scores: str) -> str:
    """DuckDB spills a large list aggregate many times over, and a temporary table only once."""
    [(count,)] = cursor.execute(f"SELECT count(*) FROM main.scores WHERE {scores}").fetchall()
    if (parts := math.ceil(count / _SCORES_A_SLICE)) <= 1:
        return _patches(scores)
    cursor.execute(f"CREATE OR REPLACE TEMP TABLE all_patches AS {_patches('false')}")
    for part in range(parts):
        some = _patches(f"hash(trace_id) % {parts} = {part} AND {scores}")
        cursor.execute(f"INSERT INTO all_patches {some}")
    return "FROM all_patches"


def _first(cursor: Cursor, select: Node, fetched: int) -> _Found | None:
    """The spans that the query's order and limit pick."""
    if not (rows := shapes.first_rows(select, fetched)) or rows > _MOST_ROWS:
        return None
    probe, keys = _probe(cursor, select, rows)
    # ORDER BY may refer to the query's columns, and an aggregate among them must fail the probe.
    keys["select_list"] = select["select_list"] + keys["select_list"]
    keys["modifiers"][:0] = [m for m in select["modifiers"] if m["type"] == "ORDER_MODIFIER"]
    deciding = select | {"select_list": shapes.deciding_columns(select)}
    return _run(cursor, probe, deciding)


def _matching(cursor: Cursor, select: Node) -> _Found | None:
    """The spans that pass the query's filter."""
    if not select["where_clause"]:
        return None
    probe, _ = _probe(cursor, select, _MOST_ROWS + 1)
    return _run(cursor, probe, probe)


def _probe(cursor: Cursor, select: Node, rows: int) -> tuple[Node, Node]:
    probe = parsed(cursor, f"{_KEYS} LIMIT {rows}")
    keys = probe["statements"][0]["node"]
    keys |= {"from_table": select["from_table"], "where_clause": select["where_clause"]}
    return probe, keys


def _run(cursor: Cursor, probe: Node, reader: Node) -> _Found | None:
    if shapes.scores_read(reader) is None:
        # The probe would cost as much as the query.
        return None
    try:
        [found] = cursor.execute(
            f"{_stand_in(cursor, reader)} SELECT count(*), min(narrowed_time), max(narrowed_time), "
            f"list(DISTINCT narrowed_trace)[:{_MOST_NAMED + 1}] "
            "FROM query(json_deserialize_sql(?))",
            [json.dumps(probe)],
        ).fetchall()
    except (duckdb.ProgrammingError, duckdb.DataError, RecursionError):
        # The query has an aggregate, or a fault that running it will report.
        cursor.execute("ROLLBACK; BEGIN TRANSACTION READ ONLY")
        return None
    return _Found(*found)
