"""`spanscore score`: queues the work, and shows it being done."""

import sys
import time

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from spanscore.api import scoring
from spanscore.cli.tables import print_table
from spanscore.client.base import Client
from spanscore.service.collector import Collector
from spanscore.storage.period import Period
from spanscore.storage.scoring import backfill

_POLL_SECONDS = 0.25
_LINE_SECONDS = 10


def rescore(collector: Client[Collector], period: Period, names: list[str], again: bool) -> None:
    times = {key: time.isoformat() for key, time in period._asdict().items() if time}
    queued = collector.call(scoring.rescore, times | {"names": names, "all": again})
    names = list(queued["versions"])
    try:
        _follow(collector, backfill.waiting(names, period, queued["through"]))
    except KeyboardInterrupt:
        print(
            "Stopped. The rest stays queued: a collector works it off, and so does this command "
            "without --all.",
            file=sys.stderr,
        )
        raise
    outcome = collector.query(backfill.outcome(names, period))
    found = {name for name, *_ in outcome.rows}
    zeros = [0] * (len(outcome.columns) - 2)
    outcome.rows += [[n, v, *zeros] for n, v in queued["versions"].items() if n not in found]
    print_table(outcome)


def _follow(collector: Client[Collector], waiting: str) -> None:
    [[total]] = [[left]] = collector.query(waiting).rows
    console, printed_at = Console(stderr=True), -float("inf")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Scoring", total=total)
        while left:
            bar.update(task, completed=total - left)
            if not console.is_terminal and time.monotonic() - printed_at >= _LINE_SECONDS:
                printed_at = time.monotonic()
                print(f"Scoring: {total - left:,} of {total:,} traces", file=sys.stderr)
            time.sleep(_POLL_SECONDS if left < 1000 else 2)
            [[left]] = collector.query(waiting).rows
