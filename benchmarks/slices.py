"""Groupings and comparisons on a million scored spans, over HTTP. Each figure is a median."""

from statistics import median

from benchmarks.figures import flags, show, timed
from benchmarks.measured_server import count, cpu_seconds, filled, serving
from benchmarks.pages import TARGET_MS

CALLS = {
    **{
        f"By {by}": ("slices", {"by": by})
        for by in ("user", "release", "environment", "model", "tool")
    },
    "By release, of one tool's errors": ("slices", {"by": "release", "tool_error": "book_repair"}),
    "Tools, over time": ("tools", {"step": "3h"}),
    "Where releases began": ("releases", {}),
    "Two releases": ("compare", {"by": "release", "before": "1.3.0", "after": "1.4.0"}),
    "Two models": ("compare", {"by": "model", "before": "gpt-4o", "after": "gpt-4o-mini"}),
    "Issues": ("issues", {}),
    "Issues, in SQL": ("sql", {"sql": "FROM issues ORDER BY traces DESC"}),
    "The latest conversations, in SQL": (
        "sql",
        {"sql": "FROM conversations ORDER BY end_time DESC LIMIT 50"},
    ),
}
_RUNS = 5


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    with filled(options.db, quick=options.quick) as db, serving("none", db=db) as server:
        print(f"{count(server, 'spans'):,} spans and {count(server, 'scores'):,} scores")
        for name, (route, body) in CALLS.items():
            if (reply := server.api(route, body)).status != 200:
                raise RuntimeError(f"{route} answered {reply.status}: {reply.body}")
            before = cpu_seconds(server)
            times = [timed(server.api, route, body) for _ in range(_RUNS)]
            cpu_ms = (cpu_seconds(server) - before) / _RUNS * 1000
            show(f"{name} ({cpu_ms:.0f} ms of CPU)", median(times) * 1000, "ms", most=TARGET_MS)


if __name__ == "__main__":
    main()
