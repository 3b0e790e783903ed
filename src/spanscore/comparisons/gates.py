"""Whether a run is good enough."""

from collections.abc import Collection, Iterable, Mapping

from spanscore.comparisons.runs import Row, Run, explanation_of
from spanscore.evaluators.explanations import shorten, show
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped
from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError

_EXAMPLES = 3
# A mean of 0.9 may be summed to a hair under it.
_ROUNDING = 1e-9


def shortfalls(
    run: Run, minimums: Mapping[str, float], overall: float | None, *, every_row: bool
) -> list[str]:
    """Why the run fails its gate, with examples. Empty if it passes.

    `overall` is the minimum of each other score that applies to any row. With `every_row`, no row
    may be wrong.
    """
    check_names(minimums, run.summaries)
    scored = [name for name, summary in run.summaries.items() if summary.scored]
    found = [] if scored or minimums else ["No row was scored."]
    everywhere = {} if overall is None else dict.fromkeys(scored, overall)
    for name, minimum in {**everywhere, **minimums}.items():
        if (mean := run.summaries[name].mean) is None:
            found.append(_with_examples(f"{name} scored no row", run.rows[:1], name))
        elif not mean >= minimum - _ROUNDING:
            wrong = [row for row in run.rows if _is_wrong(row.outcomes[name])]
            found.append(_with_examples(f"{name} is {mean:.4g}, under {minimum:g}", wrong, name))
    faults = {"failed": [row for row in run.rows if row.status == "failed"]}
    faults["had no output"] = [row for row in run.rows if row.is_unanswered]
    unavailable = {name: None for row in run.rows for name in _lacking_a_model(row)}
    for name in unavailable:
        rows = [row for row in run.rows if name in _lacking_a_model(row)]
        found.append(_with_examples(f"{name} lacked its model", rows[:1], name))
    if every_row:
        faults["did not pass"] = [row for row in run.rows if row.status == "wrong"]
    for fault, rows in faults.items():
        if rows:
            found.append(_with_examples(f"{len(rows)} of {len(run.rows)} rows {fault}", rows))
    return found


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no score {name!r}. {suggestion(name, known)}")


def reasons(row: Row) -> list[str]:
    """What keeps the row from passing."""
    if row.error:
        return [row.error]
    outcomes = row.outcomes.items()
    against = [(n, o) for n, o in outcomes if isinstance(o, Failed) or _is_wrong(o)]
    shown = outcomes if row.status == "skipped" else against
    return [f"{name}: {explanation_of(outcome)}" for name, outcome in shown]


def _is_wrong(outcome: Outcome) -> bool:
    return isinstance(outcome, Score) and not outcome.passed


def _lacking_a_model(row: Row) -> list[str]:
    return [name for name, o in row.outcomes.items() if isinstance(o, Skipped) and o.retry]


def _with_examples(sentence: str, rows: list[Row], name: str | None = None) -> str:
    lines = [f"{sentence}."]
    for row in rows[:_EXAMPLES]:
        why = explanation_of(row.outcomes[name]) if name else " ".join(reasons(row))
        lines.append(f"  Row {row.index + 1}, {show(row.data, 60)}: {shorten(why, 200)}")
    return "\n".join(lines)
