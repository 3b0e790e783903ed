"""Speed and memory of an export: python -m benchmarks.export [--db PATH | --spans N] [--quick]"""

import argparse
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.filling import fill
from spanscore import query
from tests.running import ENVIRONMENT, SPANSCORE, Served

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
    with psutil.Popen(arguments, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as export:
        samples = [usage([export, *others])]
        while export.poll() is None:
            samples.append(usage([export, *others]))
            time.sleep(0.02)
    if export.returncode:
        raise SystemExit(f"The {case} export failed.")
    seconds, (cpu, peak) = time.monotonic() - began, map(max, zip(*samples, strict=True))
    written = sum(path.stat().st_size for path in target.rglob("*.*"))
    shutil.rmtree(target)
    print(
        f"{case:<8} from the {'server' if server else 'file':<7}{seconds:7.1f} s"
        f"{cpu - cpu_before:7.1f} s of CPU{written / 2**20:8,.0f} MiB written"
        f"{peak / 2**20:7,.0f} MiB of memory (target {TARGET_MIB:,})",
        flush=True,
    )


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
            measure(cases[0], copy, target, server)
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path, help="a filled database, which is copied")
    parser.add_argument("--spans", type=int, default=100_000, help="without --db")
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_SPANS:,} spans")
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=CASES,
        default=["parquet", "query"],
        help="the first is also run through a server",
    )
    main(**vars(parser.parse_args()))
