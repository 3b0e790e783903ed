"""Runs every benchmark but the soak, or those named. Each prints its figures beside its targets."""

import os
import platform
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.figures import SHORT, flags
from benchmarks.measured_server import filled
from spanscore.util.machine import usable_cores

_HERE = Path(__file__).parent
# These modules can be run, but measure accuracy or nothing.
_TOOLS = {"__main__", "large_database", "turns", "ablation", "learning", "judge_calls", "reasons"}


def available() -> list[str]:
    """The modules here that can be run."""
    files = (path for path in _HERE.glob("*.py") if path.stem not in _TOOLS)
    return sorted(
        path.stem for path in files if '__name__ == "__main__"' in path.read_text("utf-8")
    )


def run(command: list[str]) -> tuple[int, list[str]]:
    """Passes its output on, and returns its exit code and the lines that miss a target."""
    short = []
    with subprocess.Popen(command, cwd=_HERE.parent, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            if line.rstrip().endswith(SHORT):
                short.append(line.strip())
    return process.returncode, short


def main() -> int:
    parser = flags(__doc__, db=True)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available()))
    parser.add_argument("--mlflow", type=Path, help="its command, to measure it beside ingest")
    parser.add_argument("--peer", type=Path, help="a Python that has sentence-transformers")
    options = parser.parse_args()
    if unknown := set(options.names) - set(available()):
        parser.error(
            f"there is no benchmark {min(unknown)!r}. Choose from {', '.join(available())}"
        )
    for path in filter(None, (options.db, options.mlflow, options.peer)):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    gigabytes = psutil.virtual_memory().total / 2**30
    print(f"{platform.platform()}, Python {platform.python_version()}")
    print(f"{usable_cores()} cores, {gigabytes:.0f} GiB, load average {os.getloadavg()[0]:.1f}")
    db, remarks, failed = None, [], False
    with ExitStack() as parts:
        for name in options.names or [n for n in available() if n != "soak"]:
            print(f"\n== {name}", flush=True)
            command = [sys.executable, "-u", "-m", f"benchmarks.{name}"]
            usage = subprocess.run([*command, "--help"], cwd=_HERE.parent, capture_output=True)
            if b"[--db " in usage.stdout:
                db = db or parts.enter_context(filled(options.db, quick=options.quick)).absolute()
                command += ["--db", str(db)]
            if options.quick and b"[--quick]" in usage.stdout:
                command += ["--quick"]
            if options.mlflow and b"[--mlflow " in usage.stdout:
                command += ["--mlflow", str(options.mlflow.absolute())]
            if options.peer and b"[PEER]" in usage.stdout:
                command += [str(options.peer.absolute())]
            began = time.monotonic()
            code, short = run(command)
            print(f"({time.monotonic() - began:.0f} s)")
            remarks += [f"{name}: {line}" for line in short]
            if code:
                failed = True
                remarks.append(f"{name} failed with exit code {code}")
    print("", *remarks, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
