"""Runs as JSON, in the one form that is stored, printed and read back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from duckdb import DuckDBPyConnection as Cursor

from spanscore.comparisons.runs import Row, Run, explanation_of, tabulate
from spanscore.storage.experiments import find_run, read_run
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

Record = dict[str, Any]

_HEADING = ("experiment_id", "name", "group_name", "status", "started_at", "repeats", "metadata")
# Reports of an earlier release lack these.
_LATER = ("truth_key", "messages", "turns", "issues")
_VERDICT = ("score", "passed", "label", "explanation", "fault", "subject", "uncertain")


def load_run(cursor: Cursor, reference: str) -> Run | None:
    """A stored run, by its id, its name or the start of its id."""
    found = find_run(cursor, reference)
    return run_from(read_run(cursor, found)) if found else None


def run_from(record: Mapping[str, Any]) -> Run:
    evaluators = record.get("evaluators") or dict.fromkeys(record["summaries"], ())
    rows, summaries = tabulate(map(row_from, record["rows"]), evaluators)
    return Run(rows, summaries, **{key: record[key] for key in _HEADING})


def run_record(run: Run) -> Record:
    return {
        **{key: getattr(run, key) for key in _HEADING},
        "average_scores": run.average_scores,
        "summaries": {name: asdict(summary) for name, summary in run.summaries.items()},
        "issues": [issue._asdict() for issue in run.issues],
        "rows": [row_record(row) for row in run.rows],
    }


def row_from(record: Mapping[str, Any]) -> Row:
    return Row(
        record["input"],
        record["target"],
        record["output"],
        {name: _outcome_from(score) for name, score in record["scores"].items()},
        record["metadata"],
        record["row_index"],
        record["repeat"],
        record["row_key"],
        record["trace_id"],
        record["error"],
        record["duration_ms"],
        **{key: record.get(key) for key in _LATER},
    )


def row_record(row: Row) -> Record:
    """Its keys are the columns of the view `experiment_rows`."""
    return {
        "row_index": row.index,
        "repeat": row.repeat,
        "row_key": row.key,
        "trace_id": row.trace_id,
        "input": row.data,
        "target": row.target,
        "output": row.output,
        "metadata": row.metadata,
        "status": row.status,
        "error": row.error,
        "duration_ms": row.duration_ms,
        "scores": {name: _outcome_record(outcome) for name, outcome in row.outcomes.items()},
        **{key: getattr(row, key) for key in _LATER},
    }


def _outcome_record(outcome: Outcome) -> Record:
    if isinstance(outcome, Score):
        return {"status": "scored", **{key: getattr(outcome, key) for key in _VERDICT}}
    if isinstance(outcome, Skipped):
        reason = explanation_of(outcome)
        return {"status": "skipped", "explanation": reason, "uncertain": bool(outcome.uncertain)}
    return {"status": "failed", "explanation": explanation_of(outcome)}


def _outcome_from(record: Mapping[str, Any]) -> Outcome:
    if record["status"] == "scored":
        return Score(**{key: record[key] for key in _VERDICT if key in record})
    if record["status"] == "skipped":
        return Skipped(record["explanation"], uncertain=record.get("uncertain", False))
    return Failed(record["explanation"])
