"""What the reports of a run have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

from spanscore.cli.tables import printable
from spanscore.comparisons import Row, Run
from spanscore.comparisons.runs import column_named, explanation_of
from spanscore.evaluators.explanations import shorten
from spanscore.experiments.values import plain
from spanscore.traces.jsontext import as_text, well_formed
from spanscore.util.plurals import counted

MOST_ROWS = 100
_ORDER = ("failed", "wrong", "skipped", "passed")


def brief(value: Any, limit: int = 60) -> str:
    """On one line, and safe for a terminal."""
    return printable(well_formed(shorten(as_text(plain(value)), limit)))


def title(run: Run) -> str:
    rows = counted(len({row.index for row in run.rows}), "row")
    return f"{brief(run.name, 200)}: {rows}" + f", {run.repeats} times each" * (run.repeats > 1)


def number(run: Run, row: Row) -> str:
    return f"{row.index + 1}" + f".{row.repeat + 1}" * (run.repeats > 1)


def worst(rows: Sequence[Row]) -> list[Row]:
    """As many as are shown, in their own order."""
    kept = sorted(rows, key=lambda row: _ORDER.index(row.status))[:MOST_ROWS]
    return sorted(kept, key=lambda row: (row.index, row.repeat))


def summaries(run: Run, by: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """A score's name, a split or nothing, and the sentence. The weakest split comes first."""
    splits = {
        column: run.by(column)
        for column in by
        if any(column_named(column, r.metadata) for r in run.rows)
    }
    for name, summary in run.summaries.items():
        if run.rows and summary.skipped == len(run.rows):
            why = brief(explanation_of(run.rows[0].outcomes[name]), 300)
            yield brief(name), "", f"no score, {summary.skipped} skipped. {why}"
            continue
        yield brief(name), "", summary.sentence()
        for column, groups in splits.items():
            parts = [(value, each[name]) for value, each in groups.items()]
            parts = [(value, part) for value, part in parts if part.scored or part.failed]
            for value, part in sorted(parts, key=lambda p: p[1].passed / (p[1].scored or 1)):
                yield brief(name), f"{brief(column)}={brief(value)}", part.sentence()
