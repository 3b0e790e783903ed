"""The default scores on labelled conversations: python -m benchmarks.turns [DATA]

With DATA, also on the steps of the public runs.
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.agreement.figures import read_rows
from spanscore.evaluators.models import Models
from support.turns import SETS, default_rules, failures, labelled_turns, replay


def count_turns(rules, turns):
    """Counts of (label, whether it was flagged). A label is a kind of fault, or an objection."""
    counts = Counter()
    for turn, found in zip(turns, failures(rules, [turn.trace for turn in turns]), strict=True):
        names = {name for name, _, _ in found}
        for label in ("faulty", turn.kind) if turn.kind else ("healthy",):
            counts[label, bool(names - {"user_reaction"})] += 1
        if turn.objected is not None:
            counts["objection" if turn.objected else "no objection", "user_reaction" in names] += 1
    return counts


def count_steps(rules, runs):
    """A failed score or a tool's error flags its step. A span's id begins with its step."""
    counts, rules = Counter(), [rule for rule in rules if not rule.reads_next_turn]
    for run in runs:
        traces = replay(run)
        flagged = {call.span_id for trace in traces for call in trace.tool_calls if call.error}
        for _, case, _ in (each for found in failures(rules, traces) for each in found):
            flagged.add(case.span.span_id.partition(".")[0])
        counts.update((f"{label} steps", step in flagged) for step, label in run["steps"].items())
    return counts


def report(name, counts):
    labels = sorted({label for label, _ in counts})
    print(
        name,
        *(f"{x} {counts[x, True]}/{counts[x, True] + counts[x, False]}" for x in labels),
        sep=", ",
    )


if __name__ == "__main__":
    rules = default_rules(Models())
    for path in SETS:
        report(f"set {path.stem}", count_turns(rules, labelled_turns(path)))
    for data in sys.argv[1:]:
        report("public runs", count_steps(rules, read_rows(Path(data), "runs")))
