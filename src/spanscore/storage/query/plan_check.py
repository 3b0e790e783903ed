"""Plans each user's query in another process first, on an empty database.

A few lines of SQL can make DuckDB's planner work for hours or take all memory, and it cannot be
interrupted. A process can be ended.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import duckdb

from spanscore.storage.database import empty_database
from spanscore.storage.errors import QueryError, StorageError
from spanscore.storage.query import read_only
from spanscore.storage.query.process_memory import growth_limited, lift_inherited_limit
from spanscore.util.fair_lock import FairLock

MAX_SECONDS = 5.0
MAX_MB = 512
_IDLE_SECONDS = 120


class PlanChecker:
    """One process, since it takes 80 MB, and most plans only a few milliseconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, MAX_SECONDS)
        self._process: subprocess.Popen[bytes] | None = None
        self._asked_at = 0.0
        self._turn = FairLock()

    def check(self, sql: str) -> None:
        """Raises QueryError if planning costs too much. Other errors are left to the real run."""
        with self._turn.held():
            planned = _ask(process := self._running(), sql)
            self._asked_at = time.monotonic()
            if not planned:
                _end(process)
                raise QueryError(
                    f"Planning the query takes over {self._seconds:g} s or {MAX_MB} MB of memory. "
                    "Repeat fewer subqueries or aliases, and compute smaller constants."
                )

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with self._turn.held():
                _end(self._process)

    def _running(self) -> "subprocess.Popen[bytes]":
        if process := self._process:
            if time.monotonic() - self._asked_at < _IDLE_SECONDS - 5 and process.poll() is None:
                return process
            _end(process)
        command = [sys.executable, "-P", "-m", __name__, str(self._seconds)]
        process = self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        if not _ask(process, ""):
            _end(process)
            raise StorageError("The process that plans queries did not start. Try again.")
        return process


def _ask(process: "subprocess.Popen[bytes]", sql: str) -> bool:
    assert process.stdin and process.stdout
    with suppress(OSError):
        process.stdin.write(json.dumps(sql).encode() + b"\n")
        process.stdin.flush()
        return bool(process.stdout.readline())
    return False


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()


def _serve(seconds: float) -> None:
    """A timer ends this process when a plan takes too much CPU time, or no query comes."""
    lift_inherited_limit()
    cursor = empty_database()
    for line in sys.stdin:
        if sql := json.loads(line):
            signal.setitimer(signal.ITIMER_REAL, _IDLE_SECONDS)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            try:
                with growth_limited(MAX_MB):
                    read_only.check(cursor, sql)
                    cursor.execute("EXPLAIN FROM query(?)", [sql])
            except (QueryError, duckdb.Error) as error:
                if isinstance(error, duckdb.OutOfMemoryException) or "bad_alloc" in str(error):
                    os._exit(1)
                if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                    cursor = empty_database()
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, _IDLE_SECONDS)
        print(flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
