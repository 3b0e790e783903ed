"""`--fail-under` and `--fail-on-wrong`."""

import math
import sys
from collections.abc import Collection, Sequence
from typing import NamedTuple

from spanscore.cli.tables import printable
from spanscore.comparisons import Run
from spanscore.comparisons.gates import check_names, shortfalls
from spanscore.util.errors import InputError


class Gate(NamedTuple):
    minimums: dict[str, float]
    overall: float | None
    every_row: bool

    def check_names(self, known: Collection[str]) -> None:
        check_names(self.minimums, known)

    def shortfalls(self, run: Run) -> list[str]:
        """Of several runs, each answers for the scores that it has, and for its failed rows."""
        own = {name: mean for name, mean in self.minimums.items() if name in run.summaries}
        return shortfalls(run, own, self.overall, every_row=self.every_row)

    def over_all(self, runs: Sequence[Run]) -> list[str]:
        self.check_names(dict.fromkeys(name for run in runs for name in run.summaries))
        return [
            f"{run.name}: {reason}" if len(runs) > 1 else reason
            for run in runs
            for reason in self.shortfalls(run)
        ]


def read_gate(flags: Sequence[str], *, every_row: bool) -> Gate | None:
    minimums, overall = {}, None
    for item in (item for flag in flags for item in flag.split(",")):
        name, _, text = (part.strip() for part in item.rpartition("="))
        try:
            mean = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            mean = math.nan
        if not math.isfinite(mean):
            raise InputError(f"--fail-under takes a mean, as in 0.9 or correct=0.9, not {item!r}.")
        if name:
            minimums[name] = mean
        else:
            overall = mean
    return Gate(minimums, overall, every_row) if flags or every_row else None


def exit_code(reasons: Sequence[str]) -> int:
    sys.stdout.flush()
    for reason in reasons:
        print(printable(f"Gate failed: {reason}"), file=sys.stderr)
    return 1 if reasons else 0
