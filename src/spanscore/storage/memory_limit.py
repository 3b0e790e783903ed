"""How much memory DuckDB may use.

Its cache fills whatever it is given, so it is given little. But it decompresses 2,048 rows to read
any one of them, and so needs more where spans are very large, as they are with images inside.
"""

from collections.abc import Iterable

from duckdb import DuckDBPyConnection as Cursor

from spanscore.util.machine import usable_cores

_GROWS_TO_MB = 4096
_VECTOR_ROWS = 2048
# A vector of up to this size fits into the configured memory.
_USUAL_VECTOR_MB = 16
# Several threads may each hold one, and a copy of it.
_VECTORS_AT_ONCE = 6
_MB_A_THREAD = 128


class MemoryLimit:
    def __init__(self, configured_mb: int) -> None:
        self._configured_mb = configured_mb
        self.most_mb = max(configured_mb, _GROWS_TO_MB)
        self.threads = min(usable_cores(), max(1, configured_mb // _MB_A_THREAD))
        self.megabytes = configured_mb
        self._rows = self._bytes = 0

    def fit_stored(self, cursor: Cursor) -> None:
        [(largest,)] = cursor.execute(f"""
            SELECT coalesce(max(bytes), 0) FROM (
                SELECT sum(size) AS bytes FROM private.spans GROUP BY rowid // {_VECTOR_ROWS}
                UNION ALL SELECT sum(size) FROM private.logs GROUP BY rowid // {_VECTOR_ROWS}
            )""").fetchall()
        self._set(cursor, self._needed(largest))

    def fit_new(self, cursor: Cursor, sizes: Iterable[int]) -> None:
        """Before records of these sizes are stored."""
        largest = 0
        for size in sizes:
            if self._rows == _VECTOR_ROWS:
                largest, self._rows, self._bytes = max(largest, self._bytes), 0, 0
            self._rows, self._bytes = self._rows + 1, self._bytes + size
        if (needed := self._needed(max(largest, self._bytes))) > self.megabytes:
            self._set(cursor, needed)

    def _needed(self, vector_bytes: int) -> int:
        extra = _VECTORS_AT_ONCE * max(0, vector_bytes // 2**20 - _USUAL_VECTOR_MB)
        return max(self.megabytes, min(self.most_mb, self._configured_mb + extra))

    def _set(self, cursor: Cursor, megabytes: int) -> None:
        cursor.execute(f"SET memory_limit = '{megabytes}MiB'")
        self.megabytes = megabytes
