"""Times what `evaluate()` adds to a row.

The executor and the evaluator do next to nothing, so all the time is the runner's. It includes
making a new database, and storing and assembling each row's trace.
"""

import tempfile
import time
from pathlib import Path

import spanscore
from benchmarks.figures import flags, show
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
    parser = flags(__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    sizes = parser.parse_args()
    count = 500 if sizes.quick else sizes.rows
    questions = (f"Where is order {number}?" for number in range(count))
    rows = [{"data": question, "target": question} for question in questions]
    evaluators = {"same": lambda output, target: output == target}
    for name, (executor, options) in SETUPS.items():
        with tempfile.TemporaryDirectory() as folder:
            db = Path(folder, "benchmark.duckdb")
            began = time.perf_counter()
            result = evaluate(rows, executor, evaluators, db=db, **options)
            seconds = time.perf_counter() - began
            stored = "SELECT count(*) AS n FROM experiment_rows JOIN traces USING (trace_id)"
            found = spanscore.query(stored, db=db)[0]["n"]
        assert result.summaries["same"].passed == found == count
        show(f"{name}, {count:,} rows", seconds / count * 1000, "ms a row", most=TARGET_MS)


if __name__ == "__main__":
    main()
