"""The same work on a database of 200,000 spans and on one of two million."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks import large_database
from benchmarks.figures import flags, show
from benchmarks.ingest import restart_seconds
from benchmarks.measured_server import MODEL_FREE, memory_watched, serving
from benchmarks.scoring import HELD_BACK, rates

# Each with its unit, and the bounds on the large database's figure over the small one's.
_FIGURES = {
    "Ingest": ("spans/s", {"least": 0.8}),
    "Scoring": ("traces/CPU-s", {"least": 0.8}),
    "Peak memory": ("MB", {"most": 1.2}),
    "Restart": ("s", {"most": 1.2}),
}
# The sizes take turns, so that a machine's slow minute does not pass for growth.
_ROUNDS = 3


def measure(db: Path, traces: int) -> tuple[float, ...]:
    with serving(MODEL_FREE, db=db, config=HELD_BACK) as server:
        with memory_watched(server) as readings:
            found = rates(server, traces)
        restart = median(restart_seconds(server, seed) for seed in (2, 3, 4))
    return found.spans, found.traces_by_cpu, max(readings), restart


def main() -> None:
    quick = flags(__doc__).parse_args().quick
    sizes, traces = ((6000, 60_000), 500) if quick else ((200_000, 2_000_000), 8000)
    with tempfile.TemporaryDirectory() as folder:
        seed = large_database.scored_seed(Path(folder), MODEL_FREE)
        files = [Path(folder, f"{spans}.duckdb") for spans in sizes]
        for db, spans in zip(files, sizes, strict=True):
            large_database.multiply(seed, db, spans)
        rounds = [[measure(db, traces) for db in files] for _ in range(1 if quick else _ROUNDS)]
    small, large = (map(median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True))
    for (name, (unit, bound)), before, after in zip(_FIGURES.items(), small, large, strict=True):
        show(f"{name}, at {sizes[0]:,} spans", before, unit)
        show(f"  at {sizes[1]:,}", after, unit)
        show("  the second over the first", after / before, **bound)


if __name__ == "__main__":
    main()
