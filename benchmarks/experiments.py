"""Times what `evaluate()` adds to a row: python -m benchmarks.experiments [--rows N] [--quick]

The executor and the evaluator do next to nothing, so all the time is the runner's. It includes
making a new database, and storing and assembling each row's trace.
"""

import argparse
import tempfile
import time
from pathlib import Path

import spanscore
from spanscore import evaluate

TARGET_MS = 5


def echo(question: str) -> str:
    return question


async def async_echo(question: str) -> str:
    return question


@spanscore.tool
def repeat(text: str) -> str:
    """Say it back."""
    return text


@spanscore.agent
def traced(question: str) -> str:
    return repeat(question)


SETUPS = {
    "sync": (echo, {}),
    "async": (async_echo, {}),
    "two spans a row": (traced, {}),
    "threads and a time-out": (echo, {"concurrency_limit": 8, "timeout": 60}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--quick", action="store_true", help="500 rows")
    flags = parser.parse_args()
    count = 500 if flags.quick else flags.rows
    questions = (f"Where is order {number}?" for number in range(count))
    rows = [{"data": question, "target": question} for question in questions]
    evaluators = {"same": lambda output, target: output == target}
    for name, (executor, options) in SETUPS.items():
        with tempfile.TemporaryDirectory() as folder:
            db = Path(folder, "benchmark.duckdb")
            began, cpu = time.perf_counter(), time.process_time()
            result = evaluate(rows, executor, evaluators, db=db, **options)
            wall, cpu = time.perf_counter() - began, time.process_time() - cpu
            stored = "SELECT count(*) AS n FROM experiment_rows JOIN traces USING (trace_id)"
            found = spanscore.query(stored, db=db)[0]["n"]
        assert result.summaries["same"].passed == found == count
        print(
            f"{name}, {count:,} rows: {wall / count * 1000:.2f} ms a row "
            f"({cpu / count * 1000:.2f} of CPU); target under {TARGET_MS} at 10,000 rows"
        )


if __name__ == "__main__":
    main()
