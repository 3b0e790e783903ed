"""Makes a query of `spans` quick, by merging in only the scores that it can see.

DuckDB carries neither a LIMIT nor most filters through the view's join, and would gather every
score in the file. So a WITH clause puts a smaller `spans` in the view's place. It holds fewer
traces or fewer scores, but all that the query's result depends on.
"""

import json
import re
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.rows import trace_key
from spanscore.storage.syntax import Node, nodes, parsed

_MOST_ROWS = 5000
_KEYS = "SELECT trace_id AS narrowed_trace, epoch_us(start_time) AS narrowed_time"
_EXTRACTING = {"->>", "json_extract", "json_extract_string"}
_PLAIN_KEY = re.compile(r'([\w.-]+)|\$\."([\w.-]+)"')
# These read columns without naming them.
_UNNAMED = {"STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF"}
_VOLATILE = {"random", "uuid", "gen_random_uuid", "uuidv4", "uuidv7"}


def narrowed(cursor: Cursor, sql: str) -> str:
    """A WITH clause, or nothing, to put before `query(sql)`.

    The cursor must have just begun a read-only transaction, and the clause holds for that.
    """
    tree = parsed(cursor, sql)
    # `main.spans.name` would not find the stand-in.
    qualified = any("spans" in _lower(n.get("column_names", []))[1:] for n in nodes(tree))
    if qualified or not any(map(_is_spans, nodes(tree))):
        return ""
    names = _scores_read(tree)
    if names == set() or (found := _rows_read(cursor, tree)) is None:
        return _shadow(names)
    if not found:
        return _shadow(set(), "false")
    ids, times = {trace_id for trace_id, _ in found}, [time for _, time in found]
    return _shadow(
        names,
        f"start_time BETWEEN make_timestamptz({min(times)}) AND make_timestamptz({max(times)}) "
        f"AND trace_key IN ({', '.join(str(trace_key(trace_id)) for trace_id in ids)})",
        f"trace_id IN ({', '.join(map(repr, ids))})",
    )


def _shadow(names: set[str] | None, spans: str = "true", scores: str = "true") -> str:
    start = f"WITH narrowed_spans AS NOT MATERIALIZED (FROM private.spans WHERE {spans}),"
    if names == set():
        return f"{start} spans AS NOT MATERIALIZED (FROM private.as_sent(narrowed_spans))"
    if names:
        scores += f" AND name IN ({', '.join(map(repr, names))})"
    return f"""{start}
        narrowed_scores AS NOT MATERIALIZED (FROM main.scores WHERE {scores}),
        spans AS NOT MATERIALIZED (FROM private.written_back(narrowed_spans, narrowed_scores))"""


def _is_spans(node: Node) -> bool:
    return node.get("type") == "BASE_TABLE" and _lower(node["qualified_name"]["path"]) == ["spans"]


def _scores_read(tree: Node) -> set[str] | None:
    """The names of the scores that the query can see in `attributes`. None stands for any."""
    whole = {"attributes", "spans", *_lower([n["alias"] for n in nodes(tree) if _is_spans(n)])}
    names: set[str] = set()
    keyed: set[int] = set()
    for node in nodes(tree):
        column, key = _extraction(node)
        if column and key and _lower(column["column_names"])[-1] == "attributes":
            keyed.add(id(column))
            source, *words = key.split(".")
            if source in ("eval", "annotation"):
                names.update(".".join(words[:count]) for count in range(len(words)))
        elif node.get("type") == "COLUMN_REF":
            path = _lower(node["column_names"])
            if id(node) not in keyed and ("attributes" in path or path[-1] in whole):
                return None
        elif (
            node.get("type") in _UNNAMED
            or node.get("ref_type") == "NATURAL"
            or node.get("column_name_alias")
            or "attributes" in _lower(node.get("using_columns") or [])
        ):
            return None
    return names


def _extraction(node: Node) -> tuple[Node | None, str | None]:
    """The column and the key of `column->>'key'`."""
    if node.get("function_name") in _EXTRACTING and len(node["arguments"]) == 2:
        column, path = (argument["expression"] for argument in node["arguments"])
        text = path.get("literal", {}).get("text") or ""
        if column["type"] == "COLUMN_REF" and (key := _PLAIN_KEY.fullmatch(text)):
            return column, key[1] or key[2]
    return None, None


def _rows_read(cursor: Cursor, tree: Node) -> list[tuple[Any, ...]] | None:
    """The trace and the time of each span that the result comes from, if they are few."""
    select = tree["statements"][0]["node"]
    if not _reads_spans_alone(select):
        return None
    probe = parsed(cursor, _KEYS)
    keys = probe["statements"][0]["node"]
    keys |= {"from_table": select["from_table"], "where_clause": select["where_clause"]}
    names = _scores_read(probe)
    if rows := _first_rows(select):
        names = _scores_read(select | {"select_list": _deciding_columns(select)})
        keys["select_list"] = select["select_list"] + keys["select_list"]
        *order, limit = select["modifiers"]
        count = limit["limit"] | {"literal": {"kind": "INTEGER", "text": str(rows)}}
        keys["modifiers"] = [*order, limit | {"limit": count, "offset": None}]
    elif not select["where_clause"]:
        return None
    try:
        found = cursor.execute(
            f"{_shadow(names)} SELECT narrowed_trace, narrowed_time "
            f"FROM query(json_deserialize_sql(?)) LIMIT {_MOST_ROWS + 1}",
            [json.dumps(probe)],
        ).fetchall()
    except (duckdb.ProgrammingError, duckdb.DataError, RecursionError):
        # The query has an aggregate, or a fault that running it will report.
        cursor.execute("ROLLBACK; BEGIN TRANSACTION READ ONLY")
        return None
    return found if len(found) <= _MOST_ROWS else None


def _reads_spans_alone(select: Node) -> bool:
    """And would find the same rows a second time."""
    return (
        select["type"] == "SELECT_NODE"
        and _is_spans(select["from_table"])
        and not select["cte_map"].get("map")
        and not any(
            node.get("type") == "SUBQUERY"
            or node.get("sample")
            or node.get("column_name_alias")
            or str(node.get("function_name")).lower() in _VOLATILE
            for node in nodes(select)
        )
    )


def _first_rows(select: Node) -> int | None:
    """LIMIT plus OFFSET, if the rows beyond them can have no effect."""
    kinds = [modifier["type"] for modifier in select["modifiers"]]
    if (
        kinds not in (["LIMIT_MODIFIER"], ["ORDER_MODIFIER", "LIMIT_MODIFIER"])
        or select["aggregate_handling"] != "STANDARD_HANDLING"
        or any(select[clause] for clause in ("group_expressions", "group_sets", "having"))
        or any(node.get("class") == "WINDOW" for node in nodes(select))
    ):
        return None
    limit = select["modifiers"][-1]
    # Without an order, pages would not follow each other.
    if limit["limit_type"] != "ROW_COUNT" or (limit["offset"] and len(kinds) == 1):
        return None
    parts = [limit["limit"] or {}, *filter(None, [limit["offset"]])]
    counts = [str(part.get("literal", {}).get("text")) for part in parts]
    if not all(count.isascii() and count.isdigit() for count in counts):
        return None
    return rows if (rows := sum(map(int, counts))) <= _MOST_ROWS else None


def _deciding_columns(select: Node) -> list[Node]:
    """Those of its columns that may have a say in which rows come first."""
    columns: list[Node] = select["select_list"]
    orders = [order for modifier in select["modifiers"] for order in modifier.get("orders", [])]
    clauses = list(nodes({"where": select["where_clause"], "orders": orders}))
    used = {name for node in clauses for name in _lower(node.get("column_names", []))}
    by_name = all(order["expression"]["type"] in ("COLUMN_REF", "FUNCTION") for order in orders)
    if not by_name or not all(name.isidentifier() for name in used):
        return columns

    def decides(column: Node) -> bool:
        name = column["alias"] or column.get("column_names", [""])[-1]
        return name.lower() in used or any(
            # Some functions, such as unnest, make rows.
            node.get("function_name", "->>") not in _EXTRACTING
            or any(node.get(change) for change in ("columns", "replace_list", "rename_list"))
            for node in nodes(column)
        )

    return list(filter(decides, columns))


def _lower(names: list[str]) -> list[str]:
    return [name.lower() for name in names]
