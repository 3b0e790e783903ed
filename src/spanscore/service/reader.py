"""A database that is open for reading."""

from pathlib import Path
from typing import Self

from spanscore.storage.database import DEFAULT_MEMORY_MB, Database
from spanscore.storage.query.runner import UNHURRIED_SECONDS, Queries


class Reader:
    def __init__(self, database: Database, query_seconds: float = UNHURRIED_SECONDS) -> None:
        self.database = database
        self.queries = Queries(database, query_seconds)

    @staticmethod
    def open(
        path: Path, memory_mb: int = DEFAULT_MEMORY_MB, query_seconds: float = UNHURRIED_SECONDS
    ) -> "Reader":
        return Reader(Database(path, read_only=True, memory_mb=memory_mb), query_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
