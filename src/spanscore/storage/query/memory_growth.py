"""How far the memory that DuckDB cannot free or move to disk has grown from its lowest point."""

import math

import duckdb
import psutil

from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError


class MemoryGrowth:
    def __init__(self, database: Database) -> None:
        self._database, self._most_movable = database, 0
        self._least = [math.inf, math.inf]

    def megabytes(self) -> float:
        try:
            with self._database.cursor() as cursor:
                [(fixed, movable)] = cursor.execute("""
                    SELECT sum(memory_usage_bytes) FILTER (tag = 'ALLOCATOR'),
                        sum(memory_usage_bytes) FILTER (tag <> 'ALLOCATOR')
                    FROM duckdb_memory()""").fetchall()
        except StorageError as error:
            if isinstance(error.__cause__, duckdb.OutOfMemoryException):
                return math.inf
            raise
        # Freed buffers stay resident for a while, and are no growth.
        self._most_movable = max(self._most_movable, movable)
        used = [fixed, psutil.Process().memory_info().rss - self._most_movable]
        self._least = list(map(min, self._least, used))
        return float(max(now - least for now, least in zip(used, self._least, strict=True))) / 2**20
