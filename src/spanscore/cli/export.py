"""Runs an export, with progress."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from spanscore.client.location import Location
from spanscore.export.destination import save_folders, save_joined
from spanscore.export.parts import ExportFile, ExportRequest
from spanscore.util.background import PeriodicTask
from spanscore.util.errors import InputError
from spanscore.util.plurals import counted

_OTLP_FILE = "traces.otlp"
_NOT_WRITTEN = (".json", ".ndjson", ".tsv", ".xlsx", ".gz")
_LOG_SECONDS = 5
# DuckDB fills whatever it is given with the pages that it has read.
_MEMORY_MB, _QUERY_MEMORY_MB = 512, 1024


def format_of(target: Path) -> str | None:
    """The format that a file's name asks for. A folder has none."""
    suffix = target.suffix.lower().removeprefix(".")
    return suffix if suffix in ("parquet", "jsonl", "csv", "otlp") and not target.is_dir() else None


def export_to(target: Path, plan: ExportRequest, location: Location) -> None:
    file = _single_file(target, plan)
    unit = "span" if plan.format == "otlp" else "row"
    memory_mb = _MEMORY_MB if plan.sql is None else _QUERY_MEMORY_MB
    try:
        with (
            _Progress(unit) as progress,
            location.reader(memory_mb) as client,
            client.export(plan) as files,
        ):
            (save_joined if file else save_folders)(progress.counting(files), file or target)
    except OSError as error:
        raise InputError(f"Cannot export to {target}: {error.strerror or error}.") from None
    for folder, count in progress.rows.items():
        print(f"{file or target / folder}: {counted(count, unit)}")


def _single_file(target: Path, plan: ExportRequest) -> Path | None:
    named = format_of(target)
    if target.suffix.lower() in _NOT_WRITTEN and not target.is_dir():
        raise InputError(f"{target}: an exported file ends in .parquet, .jsonl, .csv or .otlp.")
    if not named:
        return target / _OTLP_FILE if plan.format == "otlp" else None
    if named != plan.format:
        raise InputError(f"{target} is not a name for a file in the format {plan.format}.")
    if plan.sql is None and named != "otlp":
        raise InputError(f"Views are written to a folder. Name one, or give --query for {target}.")
    return target


class _Progress:
    """A bar in a terminal. In a log, a line now and then, also while one long query runs."""

    def __init__(self, unit: str) -> None:
        self.rows: Counter[str] = Counter()
        console = Console(stderr=True)
        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task("Exporting", total=None)
        self._unit, self._log = unit, PeriodicTask("progress", self._write_line, _LOG_SECONDS)

    def __enter__(self) -> Self:
        (self._log if self._bar.disable else self._bar).start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.disable:
            self._log.close()
        else:
            self._bar.stop()

    def counting(self, files: Iterable[ExportFile]) -> Iterator[ExportFile]:
        for file in files:
            yield file
            self.rows[file.folder] += file.rows
            done, of = self.rows[file.folder], f" of {file.total:,}" if file.total else ""
            state = f"{file.folder}: {counted(done, self._unit)}{of}"
            # rich stops the clock of a task that is complete, though more views may follow.
            total = file.total and file.total + 1
            self._bar.update(self._task, description=state, completed=done, total=total)

    def _write_line(self) -> None:
        [task] = self._bar.tasks
        if (seconds := task.elapsed or 0) >= _LOG_SECONDS:
            print(f"{task.description} ({seconds:.0f} s)", file=sys.stderr)
