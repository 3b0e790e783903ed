"""Plain SQL on a million scored spans, through /api/sql. Each figure is a median."""

from statistics import median

from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import count, filled, serving

# Each with its target in milliseconds, if it has one.
QUERIES = {
    "One trace from spans": ("SELECT * FROM spans WHERE trace_id = '{trace_id}'", 100),
    "The newest 50 from spans": ("SELECT * FROM spans ORDER BY start_time DESC LIMIT 50", 300),
    "Pass rate by tool": (
        "SELECT c.name, avg(s.passed::INT) FROM tool_calls c JOIN scores s "
        "USING (trace_id, span_id) WHERE s.name = 'function_choice' GROUP BY c.name",
        300,
    ),
    "The mean of each score": ("SELECT name, avg(score) FROM scores GROUP BY name", None),
    "A score's mean, from attributes": (
        "SELECT avg((attributes->>'eval.function_choice.score')::DOUBLE) FROM spans "
        "WHERE kind = 'llm'",
        1000,
    ),
}
# These read every attribute, and run once.
SLOW_QUERIES = {
    "A text search of attributes": (
        "SELECT count(*) FROM spans WHERE attributes::TEXT ILIKE '%refund%'"
    ),
    "The count of each key": (
        "SELECT key, count(*) FROM (SELECT unnest(json_keys(attributes)) AS key FROM spans) "
        "GROUP BY key"
    ),
}
_RUNS = 9


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    with (
        filled(options.db, quick=options.quick) as db,
        serving("none", db=db) as server,
    ):
        print(f"{count(server, 'spans'):,} spans and {count(server, 'scores'):,} scores")
        ids = server.sql(f"SELECT trace_id FROM traces ORDER BY trace_id LIMIT {_RUNS}")
        for name, (sql, target) in QUERIES.items():
            times = [timed(server.sql, sql.format(trace_id=trace_id)) for [trace_id] in ids]
            show(name, median(times) * 1000, "ms", most=target)
        for name, sql in SLOW_QUERIES.items():
            show(name, timed(server.sql, sql), "s")


if __name__ == "__main__":
    main()
