"""Runs an export, with progress."""

import sys
import time
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from spanscore.cli.tables import counted
from spanscore.collector.exporting import File, Plan
from spanscore.errors import InputError
from spanscore.exports.fetching import fetched
from spanscore.exports.saving import save_folders, save_joined

_OTLP_FILE = "traces.otlp"
_NOT_WRITTEN = (".json", ".ndjson", ".tsv", ".xlsx", ".gz")
_LOG_SECONDS = 5


def format_of(target: Path) -> str | None:
    """The format that a file's name asks for. A folder has none."""
    suffix = target.suffix.lower().removeprefix(".")
    return suffix if suffix in ("parquet", "jsonl", "csv", "otlp") and not target.is_dir() else None


def export_to(target: Path, plan: Plan, db: Path, url: str | None, token: str | None) -> None:
    file = _single_file(target, plan)
    rows: Counter[str] = Counter()
    try:
        with fetched(plan, db, url, token) as files, closing(_shown(files, rows)) as shown:
            (save_joined if file else save_folders)(shown, file or target)
    except OSError as error:
        raise InputError(f"Cannot export to {target}: {error.strerror or error}.") from None
    for folder, count in rows.items():
        unit = "span" if plan.format == "otlp" else "row"
        print(f"{file or target / folder}: {counted(count, unit)}")


def _single_file(target: Path, plan: Plan) -> Path | None:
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


def _shown(files: Iterable[File], rows: Counter[str]) -> Generator[File, None, None]:
    console, logged = Console(stderr=True), time.monotonic()
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    is_log = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=is_log) as bar:
        task = bar.add_task("Exporting", total=None)
        for file in files:
            yield file
            rows[file.folder] += file.rows
            done = rows[file.folder]
            state = f"{file.folder}: {done:,}" + (f" of {file.total:,}" if file.total else "")
            # rich stops the clock of a task that is complete, though more views may follow.
            total = file.total and file.total + 1
            bar.update(task, description=state, completed=done, total=total)
            if is_log and time.monotonic() - logged > _LOG_SECONDS:
                print(state, file=sys.stderr)
                logged = time.monotonic()
