"""The lake's one table, and the views over it, in SQL that Trino and DuckDB share.

The table is partitioned by `day` and `part`. A part is a view's rows, or one of three more:
`claims` says what each row is a version of, and `superseded` and `erased` list the rows that no
longer count. One table, so that one commit changes all the views together.
"""

TABLE = "archive"
PARTITIONS = ("day", "part")
CLAIMS, SUPERSEDED, ERASED = "claims", "superseded", "erased"

VIEWS = {
    "spans": """trace_id span_id parent_span_id name kind service session_id start_time end_time
        duration_ms status status_message model input_tokens output_tokens attributes resource
        events links scope details start_ns end_ns cost""".split(),  # noqa: SIM905
    "traces": """trace_id service session_id start_time duration_ms span_count input output
        input_tokens output_tokens cost root_span_id name status complete error conventions notes
        experiment_id user_id service_version environment models tool_errors expected_answer
        expected_tool_calls expected_documents""".split(),  # noqa: SIM905
    "tool_calls": """trace_id span_id position name arguments tools_offered result expected_name
        error call_id duration_ms""".split(),  # noqa: SIM905
    "documents": """trace_id span_id rank document_id content relevance relevant
        retriever_score""".split(),  # noqa: SIM905
    "scores": """trace_id span_id name status score passed label explanation source author
        with_reference version created_at metrics input_tokens output_tokens cost
        role fault subject uncertain dismissed""".split(),  # noqa: SIM905
}
# A view that has no time of its own gets this column, so that a query can skip other days.
TRACE_START = "trace_start_time"
CLAIM_COLUMNS = ("trace_id", "slot", "precedence", "received_at", "carrier_id", "end_time")

_JSON = {"attributes", "resource", "events", "links", "scope", "details"}
_JSON |= {"arguments", "result", "metrics", "expected_tool_calls"}
_TYPED = {
    "TIMESTAMPTZ": ("start_time", "end_time", "created_at", "received_at"),
    "DOUBLE": ("duration_ms", "cost", "relevance", "retriever_score", "score"),
    "BIGINT": ("input_tokens", "output_tokens", "span_count"),
    "INTEGER": ("position", "rank", "tool_errors"),
    "DECIMAL(20,0)": ("start_ns", "end_ns"),
    "BOOLEAN": ("complete", "relevant", "passed", "with_reference", "uncertain", "dismissed"),
    "VARCHAR[]": ("conventions", "notes", "tools_offered", "models", "expected_documents"),
    "DATE": ("day",),
}
_NAMES = [*PARTITIONS, "row_id", *(c for view in VIEWS.values() for c in view), *CLAIM_COLUMNS]
COLUMNS = dict.fromkeys(_NAMES, "VARCHAR") | {c: t for t, names in _TYPED.items() for c in names}
_IN_DELTA = {
    "VARCHAR": "string",
    "TIMESTAMPTZ": "timestamp",
    "BIGINT": "long",
    "VARCHAR[]": {"type": "array", "elementType": "string", "containsNull": True},
}

# As in views/2_traces.sql. A session's turns may be in the files of several collectors.
_CONVERSATIONS = """CREATE OR REPLACE VIEW conversations AS
    SELECT session_id, min_by(service, start_time) AS service,
        min_by(user_id, CASE WHEN user_id IS NOT NULL THEN start_time END) AS user_id,
        min(start_time) AS start_time,
        max(start_time + INTERVAL '0.001' SECOND * CAST(duration_ms AS BIGINT)) AS end_time,
        count(*) AS turns, count(failed.trace_id) AS failed_turns,
        CASE WHEN NOT bool_or(cost IS NULL AND models IS DISTINCT FROM ARRAY[]) THEN sum(cost) END
            AS cost
    FROM traces LEFT JOIN (
        SELECT DISTINCT trace_id FROM scores
        WHERE NOT passed AND NOT dismissed AND source <> 'human'
    ) failed ON failed.trace_id = traces.trace_id
    WHERE session_id IS NOT NULL AND experiment_id IS NULL GROUP BY session_id"""


def delta_fields() -> list[dict[str, object]]:
    return [
        {"name": name, "type": _IN_DELTA.get(kind, kind.lower()), "nullable": True, "metadata": {}}
        for name, kind in COLUMNS.items()
    ]


def view_statements(parse_json: str) -> list[str]:
    """`parse_json` names the engine's function from text to JSON."""
    computed = {c: f'{parse_json}("{c}") AS "{c}"' for c in _JSON}
    # Files from before a column was added do not have it.
    computed |= {flag: f"coalesce({flag}, false) AS {flag}" for flag in ("uncertain", "dismissed")}
    statements = []
    for view, columns in VIEWS.items():
        cells = [computed.get(c, f'"{c}"') for c in columns]
        if "start_time" not in columns:
            cells.append(f"start_time AS {TRACE_START}")
        statements.append(f"""CREATE OR REPLACE VIEW {view} AS
            SELECT {", ".join(cells)} FROM {TABLE} WHERE part = '{view}' AND row_id NOT IN (
                SELECT row_id FROM {TABLE} WHERE part IN ('{SUPERSEDED}', '{ERASED}'))""")
    return [*statements, _CONVERSATIONS]
