"""Runs each source, reports on its runs, and applies the gate."""

import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from spanscore.cli.errors import foreseen
from spanscore.cli.experiments import reports
from spanscore.cli.experiments.gate import Gate, exit_code
from spanscore.cli.experiments.progress import progress
from spanscore.cli.experiments.terminal import print_run
from spanscore.comparisons.runs import column_named
from spanscore.experiments import Result
from spanscore.experiments.cli_hook import CliHook, active
from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError

_INTERRUPTED = 130
_FORMATS = {".json": "json", ".md": "markdown", ".xml": "junit"}


class RunSource(NamedTuple):
    path: Path
    run: Callable[[], None]


@dataclass
class ReportOptions:
    format: str
    files: list[Path]
    by: list[str]
    gate: Gate | None

    def __post_init__(self) -> None:
        for file in self.files:
            if file.suffix.lower() not in _FORMATS or file.is_dir():
                raise InputError(f"--output takes a .json, .md or .xml file, not {file}.")
        self.files = [file.absolute() for file in self.files]

    def document(self, format: str, results: Sequence[Result]) -> str:
        gates = [self.gate.shortfalls(result) if self.gate else None for result in results]
        findings = [reports.RunReport(r, self.by, g) for r, g in zip(results, gates, strict=True)]
        return reports.WRITERS[format](findings)


def check_columns(wanted: Iterable[str], metadata: Iterable[Mapping[str, Any]]) -> None:
    known = list(dict.fromkeys(str(name) for members in metadata for name in members))
    for column in wanted:
        if column_named(column, known) is None:
            hint = suggestion(column, known) if known else "The rows have no metadata."
            raise InputError(f"--by: there is no column {column!r}. {hint}")


def run_and_report(
    sources: list[RunSource], overrides: dict[str, Any], reporting: ReportOptions
) -> int:
    """Returns the exit code. One broken script does not keep the others from running."""
    is_table = reporting.format == "table"
    results: list[Result] = []
    codes = [0]

    def on_result(result: Result) -> None:
        if is_table:
            print_run(result, reporting.by, is_first=not results)
        results.append(result)

    for source in sources:
        session = CliHook(overrides, source.path.stem, progress, on_result)
        try:
            aside = nullcontext() if is_table else _output_to_stderr()
            with active(session), aside, _interrupted_by_sigterm():
                codes.append(_run(source, results))
        except KeyboardInterrupt:
            print("\nInterrupted. To go on, run it again with --resume.", file=sys.stderr)
            return _INTERRUPTED
    if not is_table:
        print(reporting.document(reporting.format, results))
    for file in reporting.files:
        _write(file, reporting.document(_FORMATS[file.suffix.lower()], results))
    if max(codes) < 2:
        check_columns(reporting.by, (row.metadata for result in results for row in result.rows))
        if reporting.gate:
            codes.append(exit_code(reporting.gate.over_all(results)))
    return max(codes)


def _run(source: RunSource, results: list[Result]) -> int:
    """`results` grows as the source runs."""
    before = len(results)
    if source.path.suffix.lower() != ".py":
        source.run()
        return 0
    try:
        source.run()
    except SystemExit as ending:
        if ending.code:
            print(f"spanscore: {source.path} exited with {ending.code!r}.", file=sys.stderr)
            return 1 if results[before:] else 2
    except foreseen() as error:
        print(f"spanscore: {source.path}: {error}", file=sys.stderr)
        return 2
    except Exception as error:
        traceback.print_exception(error.with_traceback(_from_script(error, source.path)))
        return 1 if isinstance(error, AssertionError) and results[before:] else 2
    if not results[before:]:
        print(f"spanscore: {source.path} did not call evaluate().", file=sys.stderr)
        return 2
    return 0


def _from_script(error: Exception, script: Path) -> Any:
    """The traceback without our own frames above the script's."""
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).name != script.name:
        frames = frames.tb_next
    return frames


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """That is how CI cancels a job, whose finished rows should be stored all the same."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(number, frame)

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """What the agent or its subprocesses print must not get into the report."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
