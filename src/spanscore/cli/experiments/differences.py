"""Prints a comparison of two runs."""

from collections.abc import Iterator
from typing import Any

from spanscore.cli.experiments.lines import MOST_ROWS, brief
from spanscore.cli.experiments.reports import as_json, escaped, markdown_table
from spanscore.cli.experiments.terminal import show
from spanscore.comparisons import Comparison, Run
from spanscore.comparisons.pairs import Difference, Flip
from spanscore.comparisons.runs import explanation_of
from spanscore.util.plurals import counted

_STYLES = {"better": "bold green", "worse": "bold red"}


def print_comparison(comparison: Comparison, format: str) -> None:
    if format == "json":
        print(as_json(_record(comparison, *item) for item in comparison.differences.items()))
    elif format == "markdown":
        print(_markdown(comparison))
    else:
        _print(comparison)


def _print(comparison: Comparison) -> None:
    show(_title(comparison), "bold")
    for note in _notes(comparison):
        show(note)
    for name, difference in comparison.differences.items():
        show()
        show(f"{brief(name)}: {difference}", _STYLES.get(difference.verdict, "bold"))
        for flip in _shown(difference):
            mark, style = ("✓", "green") if flip.improved else ("✗", "red")
            row, data, was, now, why = _cells(flip, name)
            show(f"{mark} {row} {data}: {was} → {now}", style)
            if not flip.improved:
                show(f"{'':{len(row) + 3}}{why}")
        if (more := len(difference.flips) - MOST_ROWS) > 0:
            show(f"{more:,} more rows flipped. --format json has them all.")


def _markdown(comparison: Comparison) -> str:
    differences = comparison.differences.items()
    parts = [f"### {escaped(_title(comparison))}", *map(escaped, _notes(comparison))]
    parts.append(markdown_table(("Score", "Change"), ((brief(n), str(d)) for n, d in differences)))
    flips = [
        (brief(name), "fixed" if flip.improved else "broken", *_cells(flip, name))
        for name, difference in differences
        for flip in _shown(difference)
    ]
    header = ("Score", "Change", "Row", "Input", "Before", "After", "Why")
    return "\n\n".join(parts + [markdown_table(header, flips)] * bool(flips))


def _record(comparison: Comparison, name: str, difference: Difference) -> dict[str, Any]:
    figures = ("verdict", "rows", "before", "after", "difference", "interval", "p_value")
    return {
        "name": name,
        "before_id": comparison.before.experiment_id,
        "after_id": comparison.after.experiment_id,
        "only_before": comparison.only_before,
        "only_after": comparison.only_after,
        "new_targets": comparison.new_targets,
        **{key: getattr(difference, key) for key in (*figures, "newly_failed", "newly_skipped")},
        "uncertain_before": comparison.before.summaries[name].uncertain,
        "uncertain_after": comparison.after.summaries[name].uncertain,
        "flips": [
            {
                "row_index": after.index,
                "input": after.data,
                "improved": improved,
                "before": before.output,
                "after": after.output,
                "explanation": explanation_of(after.outcomes[name]),
                "trace_id": after.trace_id,
            }
            for before, after, improved in difference.flips
        ],
    }


def _title(comparison: Comparison) -> str:
    def label(run: Run) -> str:
        return f"{brief(run.name)} ({brief(run.experiment_id)[:8]})"

    paired = counted(len(comparison.pairs), "row")
    return f"{label(comparison.before)} → {label(comparison.after)}: {paired} paired"


def _notes(comparison: Comparison) -> Iterator[str]:
    """What the comparison leaves out, and where its verdicts are weak."""
    if changed := comparison.new_targets:
        yield f"Left out of the tests: {counted(changed, 'row')} whose ground truth has changed."
    if silent := sum(pair.fell_silent for pair in comparison.pairs):
        yield f"No output any more: {counted(silent, 'row')}."
    earlier = {issue.issue_id: issue.state for issue in comparison.before.issues}
    for issue in comparison.after.issues:
        if was := earlier.get(issue.issue_id):
            change = f"{was} → {issue.state}"
            yield f"Issue {brief(issue.issue_id)}, {change}: {brief(issue.title, 200)}"
    sides = (
        ("first", comparison.before, comparison.only_before),
        ("second", comparison.after, comparison.only_after),
    )
    for side, run, alone in sides:
        if run.status != "finished":
            yield f"The {side} run did not finish."
        if alone:
            yield f"Only in the {side} run: {counted(alone, 'row')}."
        if names := [brief(name) for name in run.summaries if name not in comparison.differences]:
            yield f"Scored only in the {side} run: {', '.join(names)}."
        if weak := [
            f"{brief(n)} {it.uncertain:,}" for n, it in run.summaries.items() if it.uncertain
        ]:
            yield f"Uncertain verdicts in the {side} run: {', '.join(weak)}."


def _shown(difference: Difference) -> list[Flip]:
    return sorted(difference.flips, key=lambda flip: flip.improved)[:MOST_ROWS]


def _cells(flip: Flip, name: str) -> tuple[str, str, str, str, str]:
    before, after, _ = flip
    why = brief(explanation_of(after.outcomes[name]), 300)
    return str(after.index + 1), brief(after.data), brief(before.output), brief(after.output), why
