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
}
EVERY_ATTRIBUTE = (
    "SELECT avg((attributes->>'eval.function_choice.score')::DOUBLE) FROM spans WHERE kind = 'llm'"
)
_RUNS = 9


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    with (
        filled(options.db, quick=options.quick) as db,
        serving("none", db=db, config="[limits]\nquery_seconds = 300") as server,
    ):
        print(f"{count(server, 'spans'):,} spans and {count(server, 'scores'):,} scores")
        ids = server.sql(f"SELECT trace_id FROM traces ORDER BY trace_id LIMIT {_RUNS}")
        for name, (sql, target) in QUERIES.items():
            times = [timed(server.sql, sql.format(trace_id=trace_id)) for [trace_id] in ids]
            show(name, median(times) * 1000, "ms", most=target)
        show("A score's mean, from attributes; one run", timed(server.sql, EVERY_ATTRIBUTE), "s")


if __name__ == "__main__":
    main()
