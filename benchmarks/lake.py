"""What the lake costs in bytes and CPU: python -m benchmarks.lake [--spans N]

Bytes are measured on scored traces that all differ, since Parquet would store a repeated text once.
CPU time is measured on copies of them, as `benchmarks.large_database` makes. The lake is a folder.
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.figures import flags, show
from benchmarks.large_database import SEED_TRACES, multiply, scored_seed
from spanscore.config.file import Settings
from spanscore.lake import compaction
from spanscore.lake.archiver import Archiver
from spanscore.lake.core import Lake
from spanscore.lake.stores import Folder
from spanscore.service.store import Store

# The spans lie this close in time, so each batch is compared with all the earlier ones.
_DAYS = 10 / 1440


def archived(database: Path, folder: Path) -> tuple[Lake, int, float]:
    """The lake, its number of spans, and the CPU seconds that they took."""
    folder.mkdir()
    lake = Lake(Folder(folder / "lake"), folder, "benchmark")
    with Store(database, Settings()) as store, store.database.scratch() as scratch:
        [[spans]] = store.queries.run("SELECT count(*) FROM spans").rows
        began = time.process_time()
        Archiver(store, lake.store, scratch).catch_up()
        seconds = time.process_time() - began
    lake.log.refresh()
    return lake, spans, seconds


def main(folder: Path, traces: int, wanted: int) -> None:
    seed = scored_seed(folder, traces=traces)
    multiply(seed, filled := folder / "filled.duckdb", wanted, _DAYS)

    lake, spans, _ = archived(seed, folder / "small")
    sizes = Counter[str]()
    for file in lake.log.files.values():
        sizes[file.part] += file.size
    show(f"Size of a span, over {spans:,}", sizes.total() / spans, "bytes")
    for part, size in sizes.most_common():
        show(f"  of which {part}", size / spans, "bytes")

    lake, spans, seconds = archived(filled, folder / "large")
    show(f"CPU to archive a span, over {spans:,}", seconds / spans * 1e6, "µs")
    began = time.process_time()
    compaction.merge(lake, list(lake.bundles().values()))
    show("CPU to merge a span once", (time.process_time() - began) / spans * 1e6, "µs")


if __name__ == "__main__":
    parser = flags(__doc__)
    parser.add_argument("--spans", type=int, default=120_000)
    options = parser.parse_args()
    sizes = (20, 1200) if options.quick else (SEED_TRACES, options.spans)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *sizes)
