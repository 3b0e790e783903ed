"""Where a database is, and how a client for it is opened."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from spanscore.client.address import Address, find_address
from spanscore.client.base import Client, Service
from spanscore.client.file import FileClient
from spanscore.lake.trino import is_trino, trino_reader
from spanscore.service.reader import Reader
from spanscore.storage.database import DEFAULT_MEMORY_MB
from spanscore.storage.db_file import holds_nothing
from spanscore.storage.errors import Locked
from spanscore.storage.query.result import QueryResult
from spanscore.storage.query.runner import UNHURRIED_SECONDS
from spanscore.util.errors import InputError

if TYPE_CHECKING:
    from spanscore.service.collector import Collector
    from spanscore.service.store import Store

PathLike = str | os.PathLike[str]
RunQuery = Callable[[str], QueryResult]

# A server that is starting or stopping holds the file without an address beside it.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Location:
    """The server at `url`; else the server that holds `file`; else the file itself."""

    file: Path
    url: str | None = None
    token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, db: PathLike | None, url: str | None = None, token: str | None = None) -> Self:
        if db and url:
            raise InputError("Give db or url, not both.")
        file = Path(db or "spanscore.duckdb").expanduser()
        return cls(file, url, token or os.environ.get("SPANSCORE_TOKEN"))

    def existing(self) -> Self:
        """For a caller that opens the file for writing, and should not create one."""
        if not self.url and holds_nothing(self.file):
            raise InputError(f"There is no database at {self.file}. Name yours with --db.")
        return self

    @property
    def is_lake(self) -> bool:
        """Trino, or a lake's folder. These answer only SQL."""
        return is_trino(self.url) if self.url else (self.file / "_delta_log").is_dir()

    def server(self) -> Address | None:
        return Address(self.url, self.token) if self.url else find_address(self.file)

    def reader(
        self, memory_mb: int = DEFAULT_MEMORY_MB, query_seconds: float = UNHURRIED_SECONDS
    ) -> AbstractContextManager[Client[Reader]]:
        return self._client(lambda: Reader.open(self.file, memory_mb, query_seconds))

    def store(self, config: Path | None = None) -> AbstractContextManager["Client[Store]"]:
        """Can write. A file that does not exist is created."""
        from spanscore.config.file import load_settings
        from spanscore.service.store import Store

        return self._client(lambda: Store(self.file, load_settings(config)))

    @contextmanager
    def collector(
        self, config: Path | None, evaluators: str | None
    ) -> Iterator["Client[Collector]"]:
        """Can write, and scores what is written."""
        from spanscore.config.file import load_settings
        from spanscore.service.collector import Collector

        with self._client(
            lambda: Collector(self.file, load_settings(config, evaluators))
        ) as client:
            if client.url and (config or evaluators):
                print("The running server scores with its own settings.", file=sys.stderr)
            yield client

    @contextmanager
    def queries(self) -> Iterator[RunQuery]:
        """For SQL alone, which Trino and a lake's folder answer too."""
        if self.is_lake and self.url:
            with trino_reader(self.url) as run:
                yield run
        elif self.is_lake:
            from spanscore.lake.local_query import folder_reader

            with folder_reader(self.file) as run:
                yield run
        else:
            with self.reader() as client:
                yield client.query

    @contextmanager
    def _client(self, open_file: Callable[[], Service]) -> Iterator[Client[Service]]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        # The server is looked for first, since it lets go of its file for a moment to compact it.
        while not (address := self.server()):
            try:
                service = open_file()
            except Locked:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
            else:
                with service:
                    yield FileClient(service)
                return
        from spanscore.client.http import HttpClient

        yield HttpClient(address)
