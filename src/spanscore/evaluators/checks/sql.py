"""Generated SQL parses, and returns the right rows."""

import json
import signal
import sys
from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spanscore.evaluators.checks.common import code_blocks, require_positive, verdict
from spanscore.evaluators.checks.processes import require_posix, run_script
from spanscore.evaluators.explanations import as_text, shorten, show
from spanscore.evaluators.lanes import Lane, require
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

LONGEST_SQL = 100_000
_START_SECONDS = 30
# What the interpreter and the engine take before any query.
_BASE_MB = 256
_RESULT_BYTES = 64 * 2**20

Row = tuple[Any, ...]


def sql_parses(*, dialect: str | None = None) -> Evaluator:
    """The output is SQL statements, in one of sqlglot's dialects or in its lenient default."""
    if dialect is not None and dialect not in _dialects():
        raise ValueError(f"dialect must be one of {', '.join(_dialects())}, not {dialect!r}")

    def evaluate(output: Any) -> Outcome:
        from spanscore.evaluators.checks.sql_syntax import check_syntax

        sql = "\n;".join(_blocks(output))
        if len(sql) > LONGEST_SQL:
            return Skipped(f"The SQL is over {LONGEST_SQL:,} characters long.")
        return check_syntax(sql, dialect)

    return evaluate


def sql_result(
    *, database: str, timeout: float = 4.0, memory_mb: int = 512, max_rows: int = 10_000
) -> Evaluator:
    """The output's query returns the rows of the target's, on a DuckDB or SQLite file."""
    require_posix("sql_result")
    require_positive(timeout=timeout, memory_mb=memory_mb, max_rows=max_rows)
    path = Path(database).expanduser().resolve()
    source = _Database(path, _engine_of(path), timeout, memory_mb, max_rows)

    def evaluate(output: Any, target: Any) -> Outcome:
        require(Lane.CUSTOM)
        from spanscore.evaluators.checks.sql_syntax import is_ordered

        references = []
        for reference in target if isinstance(target, list | tuple) else [target]:
            sql = _blocks(reference)[-1]
            try:
                references.append((source.query(sql), is_ordered(sql, source.engine)))
            except _QueryError as error:
                return Failed(f"The reference query {error}.")
        if not references:
            return Skipped("There is no reference query.")
        try:
            given = source.query(_blocks(output)[-1])
        except _QueryError as error:
            return verdict(False, f"The query {error}.", with_reference=True)
        scores = (_compare(given, expected, ordered) for expected, ordered in references)
        return max(scores, key=lambda score: score.passed)

    return evaluate


class _QueryError(Exception):
    """The query's own fault. The message follows "The query ..."."""


@dataclass(frozen=True)
class _Database:
    path: Path
    engine: str
    timeout: float
    memory_mb: int
    max_rows: int

    def query(self, sql: str) -> list[Row]:
        """Runs in a subprocess, since neither engine's own limits hold for every query."""
        run = run_script(
            Path(__file__).with_name("sql_worker.py").read_text(encoding="utf-8"),
            stdin=json.dumps({**vars(self), "sql": sql, "modules": sys.path}, default=str),
            seconds=self.timeout + _START_SECONDS,
            memory_mb=self.memory_mb + _BASE_MB,
            output_bytes=_RESULT_BYTES,
        )
        opened, _, reply = run.stdout.partition("\n")
        if opened != "opened":
            cause = shorten(run.stderr.strip(), 400) or "the subprocess did not start"
            raise OSError(f"cannot open {self.path}: {cause}")
        if run.status in (None, -signal.SIGPROF):
            raise _QueryError(f"was still running after {self.timeout:g} s")
        if run.wrote_too_much:
            raise _QueryError(f"returns more than {_RESULT_BYTES >> 20} MB")
        if run.status:
            cause = shorten(run.stderr.strip(), 240) or f"it was ended by signal {-run.status}"
            raise _QueryError(f"failed: {cause.rstrip('.')}")
        rows = [tuple(row) for row in json.loads(reply)]
        if len(rows) > self.max_rows:
            raise _QueryError(f"returns more than {self.max_rows:,} rows")
        return rows


def _compare(given: list[Row], expected: list[Row], ordered: bool) -> Score:
    absent, extra = Counter(expected) - Counter(given), Counter(given) - Counter(expected)
    if given and expected and len(given[0]) != len(expected[0]):
        fault = f"Columns: expected {len(expected[0])}, got {len(given[0])}."
    elif absent or extra:
        examples = (
            f"{show(next(iter(rows)))} is {kind}"
            for kind, rows in (("missing", absent), ("extra", extra))
            if rows
        )
        fault = f"Rows: expected {len(expected)}, got {len(given)}; {' and '.join(examples)}."
    elif ordered and given != expected:
        at = next(i for i, row in enumerate(given) if row != expected[i])
        found, wanted = show(given[at]), show(expected[at])
        fault = f"The rows are out of order: row {at + 1} is {found}, not {wanted}."
    else:
        return verdict(
            True, f"The query returns the reference's rows ({len(given)}).", with_reference=True
        )
    return verdict(False, fault, with_reference=True)


def _blocks(output: Any) -> list[str]:
    return code_blocks(as_text(output), "sql", "duckdb", "postgres")


def _engine_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            header = file.read(16)
    except OSError as error:
        raise ValueError(f"cannot read the database {path}: {error.strerror}") from None
    if header.startswith(b"SQLite format 3"):
        return "sqlite"
    if header[8:12] == b"DUCK":
        return "duckdb"
    raise ValueError(f"{path} is neither a DuckDB nor a SQLite file")


def _dialects() -> list[str]:
    """Read from sqlglot's folder, because importing it would slow the start."""
    package = find_spec("sqlglot")
    files = Path(package.origin or "").with_name("dialects").glob("*.py") if package else ()
    return sorted({file.stem for file in files} - {"__init__", "dialect"})
