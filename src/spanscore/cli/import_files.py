"""Sends files to a collector, with progress."""

import re
import sys
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from spanscore.api.scoring import flush
from spanscore.cli.tables import printable
from spanscore.client.base import Client
from spanscore.collector.files.reader import read_requests
from spanscore.collector.files.requests import FileRequest, Problem
from spanscore.collector.otlp.signals import BadRequest
from spanscore.service.collector import Collector
from spanscore.storage.doctor import TOTALS
from spanscore.util.errors import InputError
from spanscore.util.plurals import counted

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".otlp", ".gz"}
_MOST_CAUSES = 20


class _Problems:
    """Each cause once, at the first line that has it."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, problem: str) -> None:
        if problem:
            cause = re.sub(r"\b(line|column) \d+", "", problem)
            if cause not in self._first and len(self._first) >= _MOST_CAUSES:
                cause = ""
            self._first.setdefault(cause, problem)
            self._counts[cause] += 1

    def lines(self) -> list[str]:
        more = {cause: f" (and {n - 1:,} more)" * (n > 1) for cause, n in self._counts.items()}
        return [problem + more[cause] for cause, problem in self._first.items()]


def find_files(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = [path] if path.exists() else []
        if path.is_dir():
            found = [p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES and p.is_file()]
        if not found:
            raise InputError(f"There is no file to import at {path}.")
        files += sorted(found)
    return files


def import_files(files: list[Path], collector: Client[Collector]) -> bool:
    """Whether everything could be read. What can be is imported either way."""
    [before] = collector.query(TOTALS).rows
    read: Counter[str] = Counter()
    is_clean = True
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=sum(file.stat().st_size for file in files))
        for number, file in enumerate(files, 1):
            if not console.is_terminal:
                print(f"Reading {file} ({number} of {len(files)})", file=sys.stderr)
            problems, records = _Problems(), read.total()
            try:
                with file.open("rb") as raw:
                    for found in read_requests(progress.wrap_file(raw, task_id=task)):
                        problems.add(_send(found, collector, read))
            except OSError as error:
                problems.add(str(error.strerror))
            # A file that gave nothing is of another sort, and its first problem says so.
            for line in problems.lines()[: None if read.total() > records else 1]:
                is_clean = False
                print(printable(f"spanscore: {file}: {line}"), file=sys.stderr)
        progress.remove_task(task)
        progress.add_task("Scoring", total=None)
        collector.call(flush)
    [after] = collector.query(TOTALS).rows
    spans, logs, traces, scored, skipped, failed = (
        a - b for a, b in zip(after, before, strict=True)
    )
    print(f"Read {counted(read['traces'], 'span')} and {counted(read['logs'], 'log record')}.")
    new = counted(spans, "span"), counted(logs, "log record"), counted(traces, "trace")
    print(f"New: {', '.join(new)}.")
    if scored or skipped or failed:
        print(f"Results: {scored:+,} scored, {skipped:+,} skipped, {failed:+,} failed.")
    return is_clean


def _send(found: FileRequest | Problem, collector: Client[Collector], read: Counter[str]) -> str:
    if isinstance(found, Problem):
        return found.message
    try:
        response = collector.send(found)
    except BadRequest as error:
        return str(error)
    read[found.signal.name] += found.records
    return str(response.partial_success.error_message)
