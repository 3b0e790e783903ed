"""A run as green and red rows, and its summary."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from spanscore.cli.experiments.lines import brief, number, summaries, title, worst
from spanscore.comparisons.gates import reasons
from spanscore.experiments import Result

MARKS = {
    "passed": ("✓", "green"),
    "wrong": ("✗", "red"),
    "failed": ("!", "bold red"),
    "skipped": ("-", "dim"),
}
_AS_A_ROW = {"reproduces": "wrong", "gone": "passed", "not checked": "skipped"}


def show(line: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(line, style))


def print_run(run: Result, by: Sequence[str], *, is_first: bool) -> None:
    if not is_first:
        show()
    show(title(run), "bold")
    rows = worst(run.rows)
    width = max((len(number(run, row)) for row in rows), default=0)
    for row in rows:
        mark, style = MARKS[row.status]
        answer = "" if row.error else f" → {brief(row.output)}"
        show(f"{mark} {number(run, row):>{width}} {brief(row.data)}{answer}", style)
        for reason in reasons(row):
            show(f"{'':{width + 3}}{brief(reason, 300)}")
    if len(rows) < len(run.rows):
        show(f"{len(run.rows) - len(rows):,} more rows are left out. --format json has them all.")
    show()
    lines = [(f"  {split}" if split else name, text) for name, split, text in summaries(run, by)]
    width = max(len(label) for label, _ in lines)
    for label, text in lines:
        show(f"{label:{width}}  {text}", "" if label.startswith(" ") else "bold")
    for issue in run.issues:
        mark, style = MARKS[_AS_A_ROW[issue.state]]
        show(
            f"{mark} Issue {brief(issue.issue_id)} {issue.sentence()}: {brief(issue.title, 200)}",
            style,
        )
    if run.stored:
        show(f"Stored as {run.experiment_id[:8]}" + (f": {run.url}" if run.url else "."), "dim")
