"""Shows a dataset, and makes one."""

from collections import Counter
from pathlib import Path
from typing import Any

from spanscore.cli.tables import print_table, printable
from spanscore.datasets.fields import ColumnRoles
from spanscore.datasets.reader import Dataset
from spanscore.datasets.writer import from_result, write_dataset
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted


def print_dataset(dataset: Dataset, limit: int) -> None:
    rows = [_fields(row) for row in dataset.rows]
    print(printable(f"{dataset.description}: {counted(len(rows), 'row')}."))
    print_columns(dataset)
    if limit:
        names = list(Counter(name for row in rows for name in row))
        print()
        print_table(
            QueryResult(names, [[row.get(name, "") for name in names] for row in rows[:limit]])
        )
    if len(rows) > limit > 0:
        print(f"... and {len(rows) - limit:,} more.")


def make_dataset(file: Path, result: QueryResult, columns: dict[str, str]) -> None:
    dataset = from_result(result, ColumnRoles(columns))
    write_dataset(dataset.rows, file)
    print(f"Wrote {counted(len(dataset.rows), 'row')} to {file}.")
    print_columns(dataset)
    if unasked := len(result.rows) - len(dataset.rows):
        print(f"Left out {counted(unasked, 'row')} with no question.")


def print_columns(dataset: Dataset) -> None:
    counts = Counter(name for row in dataset.rows for name in _fields(row))
    for field, column in dataset.columns.items():
        count = counts["tool_calls" if field == "tool" else field]
        partly = f", in {count:,} of the rows" * (
            field != "arguments" and count < len(dataset.rows)
        )
        print(f"  {field:<11} from {column!r}{partly}")
    if others := dict.fromkeys(name for row in dataset.rows for name in row["metadata"]):
        print(f"  {'metadata':<11} from {', '.join(map(repr, others))}")


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    answer = {"answer": row["target"]} if "target" in row else {}
    metadata = {"metadata": row["metadata"]} if row["metadata"] else {}
    return {"question": row["data"], **answer, **row["expected"], **metadata}
