"""Prints a comparison of two releases, environments or models."""

import json
from typing import Any

from pydantic import TypeAdapter

from spanscore.cli.experiments.gate import exit_code
from spanscore.cli.experiments.reports import escaped, markdown_table
from spanscore.cli.tables import print_table
from spanscore.comparisons import slice_text
from spanscore.comparisons.slices import Figure, SliceComparison
from spanscore.monitors.formats import plain
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted


def print_slices(reply: dict[str, Any], format: str, *, gate: bool) -> int:
    """Returns the exit code."""
    found = TypeAdapter(SliceComparison).validate_python(reply)
    before, after = plain(found.before), plain(found.after)
    sides = (counted(traces, "trace") for traces in found.traces)
    about = [f"{before} ({next(sides)}) → {after} ({next(sides)}).", *found.notes]
    about.append(
        f"Intervals are 95%. Each p allows for the {counted(found.tested, 'figure')} tested."
    )
    header = ["figure", before, after, "change", "p", "verdict", "traces", "left open"]
    rows = [_cells(figure) for figure in found.figures]
    summary, about = plain(reply["summary"], 400), [plain(line, 400) for line in about]
    if format == "json":
        print(json.dumps(reply, ensure_ascii=False, indent=2))
    elif format == "markdown":
        table = markdown_table(list(map(escaped, header)), rows)
        print(f"### {escaped(summary)}", table, *map(escaped, about), sep="\n\n")
    else:
        print(summary, end="\n\n")
        print_table(QueryResult(header, rows, None))
        print("", *about, sep="\n")
    return exit_code([slice_text.sentence(figure) for figure in found.regressions if gate])


def _cells(figure: Figure) -> list[Any]:
    p_value = figure.p_value
    return [
        plain(figure.title, 120),
        *(slice_text.value_of(figure, value) for value in figure.values),
        slice_text.change_of(figure),
        "-" if p_value is None else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}",
        figure.verdict,
        "{:,} and {:,}".format(*figure.traces),
        slice_text.left_open(figure),
    ]
