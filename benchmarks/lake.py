"""What the lake costs in bytes and CPU: python -m benchmarks.lake [--spans N]

A database is filled as by `benchmarks.filling`, and archived to a folder in this process.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.filling import fill
from spanscore.collector.archiving import Archiver
from spanscore.collector.settings import Settings
from spanscore.collector.store import Store
from spanscore.lake import tidying
from spanscore.lake.core import Lake
from spanscore.lake.stores import Folder

# The spans lie this close in time, so each batch is compared with all the earlier ones.
_DAYS = 10 / 1440


def measure(database: Path, folder: Path) -> dict[str, object]:
    files = Folder(folder / "lake")
    with Store(database, Settings()) as store, store.database.scratch() as scratch:
        [[spans]] = store.queries.run("SELECT count(*) FROM spans").rows
        began = time.process_time()
        Archiver(store, files, scratch).catch_up()
        archiving = time.process_time() - began
    lake = Lake(files, folder, "benchmark")
    lake.log.refresh()
    sizes, bundles = Counter[str](), list(lake.bundles().values())
    for file in lake.log.files.values():
        sizes[file.part] += file.size
    began = time.process_time()
    tidying.merge(lake, bundles)
    merging = time.process_time() - began
    return {
        "spans": spans,
        "bytes a span": round(sizes.total() / spans),
        **{f"  of which {part}": round(size / spans) for part, size in sizes.most_common()},
        "CPU microseconds a span, to archive": round(archiving / spans * 1e6),
        "CPU microseconds a span, to merge once": round(merging / spans * 1e6),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=120_000)
    parser.add_argument("--evaluators", help="as for `serve`")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        fill(database := Path(name, "filled.duckdb"), flags.spans, _DAYS, flags.evaluators)
        for figure, value in measure(database, Path(name)).items():
            print(f"{figure}: {value:,}")
