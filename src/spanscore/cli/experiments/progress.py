"""How far a run has come: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from spanscore.cli.tables import printable
from spanscore.comparisons import Row

_LOG_SECONDS = 10


@contextmanager
def progress(name: str, total: int, done: list[Row]) -> Iterator[Callable[[Row], None]]:
    statuses = Counter(row.status for row in done)
    name, logged = printable(name), time.monotonic()
    if done:
        print(f"{name}: resuming after {len(done)} of {total} rows", file=sys.stderr)

    def state() -> str:
        counts = "".join(f", {count} {status}" for status, count in sorted(statuses.items()))
        return f"{name}: {statuses.total()}/{total}{counts}"

    is_terminal = sys.stderr.isatty()
    bar = Progress(
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not is_terminal,
    )
    task = bar.add_task(state(), total=total, completed=len(done))

    def on_row(row: Row) -> None:
        nonlocal logged
        statuses[row.status] += 1
        if is_terminal:
            bar.update(task, advance=1, description=state())
        elif time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            print(state(), file=sys.stderr)

    with bar:
        yield on_row
