"""Speed and memory of an export: python -m benchmarks.export [--db PATH | --spans N] [--quick]"""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.figures import flags, show
from benchmarks.large_database import fill
from spanscore import query
from support.process import ENVIRONMENT, SPANSCORE, Served

QUICK_SPANS = 3000
# Beside the exporting command, a server must stay within the project's limit for all processes.
TARGET_MIB = 1536
CASES = {
    "parquet": ("--format", "parquet"),
    "jsonl": ("--format", "jsonl"),
    "csv": ("--format", "csv"),
    "otlp": ("--format", "otlp"),
    "query": ("--query", "FROM scores JOIN traces USING (trace_id)"),
    "spans": ("--query", "FROM spans"),
}


def usage(processes):
    """CPU seconds so far, and resident bytes."""
    seconds = size = 0
    for process in processes:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:2])
            size += process.memory_info().rss
    return seconds, size


def measure(case, db, target, server=None):
    others = [psutil.Process(server.process.pid)] if server else []
    (cpu_before, _), began = usage(others), time.monotonic()
    arguments = [SPANSCORE, "export", target, "--db", db, *CASES[case]]
    log = target.with_suffix(".log")
    with (
        log.open("w") as out,
        psutil.Popen(arguments, env=ENVIRONMENT, stdout=out, stderr=out) as export,
    ):
        samples = [usage([export, *others])]
        while export.poll() is None:
            samples.append(usage([export, *others]))
            time.sleep(0.02)
    if export.returncode:
        raise SystemExit(f"The {case} export failed: {log.read_text()}")
    seconds, (cpu, peak) = time.monotonic() - began, map(max, zip(*samples, strict=True))
    written = sum(path.stat().st_size for path in target.rglob("*.*"))
    shutil.rmtree(target)
    name = f"Export of {case} from the {'server' if server else 'file'}"
    show(name, seconds, "s")
    show("  CPU", cpu - cpu_before, "s")
    show("  written", written / 2**20, "MiB")
    show("  memory", peak / 2**20, "MiB", most=TARGET_MIB)


def main(db, spans, quick, cases):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy, target = folder / "test.duckdb", folder / "export"
        if db:
            shutil.copyfile(db, copy)
        else:
            fill(copy, QUICK_SPANS if quick else spans, evaluators="function_choice,tool_path")
        print("{n:,} spans".format_map(query("SELECT count(*) AS n FROM spans", db=copy)[0]))
        for case in cases:
            measure(case, copy, target)
        server = Served(folder, "--evaluators", "none")
        try:
            for case in cases:
                measure(case, copy, target, server)
        finally:
            server.kill()


if __name__ == "__main__":
    parser = flags(__doc__, db=True)
    parser.add_argument("--spans", type=int, default=100_000, help="without --db")
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=CASES,
        default=["parquet"],
        help="each runs on the file, and then through a server",
    )
    main(**vars(parser.parse_args()))
