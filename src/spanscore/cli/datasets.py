"""Shows a dataset, makes one, and adds to one."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spanscore.api import datasets
from spanscore.api.datasets import MOST_TRACES, OFFLINE
from spanscore.cli.tables import print_table, printable
from spanscore.client.location import Location
from spanscore.datasets.fields import ColumnRoles
from spanscore.datasets.reader import Dataset, load_dataset
from spanscore.datasets.trace_rows import Row, distinct
from spanscore.datasets.writer import add_rows, from_result, json_line, write_dataset
from spanscore.storage.query.result import QueryResult
from spanscore.util.errors import InputError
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


def make_dataset(file: Path, query: str, location: Location, columns: dict[str, str]) -> None:
    with location.queries() as run:
        result = run(query)
    traced: dict[str, Row] = {}
    left_out: dict[str, str] = {}
    if "trace_id" in result.columns and not result.note and not location.is_lake:
        at = result.columns.index("trace_id")
        found, left_out = _traced(location, [str(row[at]) for row in result.rows if row[at]])
        traced = {row["metadata"]["trace_id"]: row for row in found}
        live = [row for row in result.rows if left_out.get(row[at]) != OFFLINE]
        left_out = {key: reason for key, reason in left_out.items() if reason == OFFLINE}
        result = QueryResult(result.columns, live)
        if not live:
            raise InputError("The query gives no live trace.")
    dataset = from_result(result, ColumnRoles(columns), traced)
    # A join gives a trace once for each of its scores.
    rows = list({json_line(row): row for row in dataset.rows}.values()) if traced else dataset.rows
    write_dataset(rows, file)
    print(f"Wrote {counted(len(rows), 'row')} to {file}.")
    if traced or left_out:
        _print_traced(rows, left_out)
    else:
        print_columns(dataset)
    if unasked := len(result.rows) - len(dataset.rows):
        print(f"Left out {counted(unasked, 'row')} with no question.")


def add_to_dataset(file: Path, sources: list[str], location: Location, most: int) -> None:
    """`most` is how many traces to take of each issue."""
    trace_ids = [it for it in sources if re.fullmatch("[0-9a-fA-F]{32}", it)]
    rows: list[Row] = []
    issue_ids = []
    for source in [it for it in sources if it not in trace_ids]:
        if re.fullmatch("[0-9a-fA-F]+", source) and not Path(source).exists():
            issue_ids.append(source.lower())
            trace_ids += _of_issue(location, source.lower(), most)
        else:
            rows += load_dataset(source)
    traced, left_out = _traced(location, trace_ids, issue_ids)
    rows += traced
    if not rows:
        trace_id, reason = next(iter(left_out.items()))
        raise InputError(f"There is nothing to add. The trace {trace_id} is left out: {reason}.")
    new, changed = add_rows(rows, file)
    known = len(distinct(rows)) - new
    print(f"Added {counted(new, 'row')} to {file}.")
    if known:
        print(f"It already had {known:,}, of which {changed:,} gained ground truth or an issue.")
    _print_traced(distinct(rows), left_out)


def _of_issue(location: Location, issue_id: str, most: int) -> list[str]:
    """Its latest traces. The id has only hex digits."""
    with location.reader() as client:
        found = client.query(f"""
            SELECT trace_id FROM traces
            WHERE trace_id IN (SELECT trace_id FROM issue_traces WHERE issue_id = '{issue_id}')
            ORDER BY start_time DESC LIMIT {most}""")
    if not found.rows:
        raise InputError(f"{issue_id[:100]} is no issue, and a trace's id has 32 hex digits.")
    return [trace_id for [trace_id] in found.rows]


def _traced(
    location: Location, trace_ids: list[str], issue_ids: Sequence[str] = ()
) -> tuple[list[Row], dict[str, str]]:
    rows: list[Row] = []
    left_out: dict[str, str] = {}
    if trace_ids := list(dict.fromkeys(trace_ids)):
        with location.reader() as client:
            for start in range(0, len(trace_ids), MOST_TRACES):
                asked = {"trace_ids": trace_ids[start : start + MOST_TRACES]}
                reply = client.call(datasets.rows, asked | {"issue_ids": list(issue_ids)})
                rows += reply["rows"]
                left_out |= reply["left_out"]
    return rows, left_out


def _print_traced(rows: list[Row], left_out: dict[str, str]) -> None:
    with_truth = sum("target" in row or bool(row["expected"]) for row in rows)
    with_history = sum(bool(row.get("messages")) for row in rows)
    print(f"With earlier turns: {with_history:,}. With ground truth: {with_truth:,}.")
    for reason, count in Counter(left_out.values()).items():
        print(f"Left out {counted(count, 'trace')}: {reason}.")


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
    asked = (
        {"turns": [it["data"] for it in row["turns"]]}
        if "turns" in row
        else {"question": row["data"]}
    )
    earlier = {"messages": row["messages"]} if row.get("messages") else {}
    return {**earlier, **asked, **answer, **row["expected"], **metadata}
