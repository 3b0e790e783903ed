"""What can be asked of a database, whether this process or a server has it open."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from spanscore.api import Operation, Reply
from spanscore.service.reader import Reader
from spanscore.storage.query.result import QueryResult

if TYPE_CHECKING:
    from spanscore.collector.files.requests import FileRequest
    from spanscore.export.parts import ExportFile, ExportRequest
    from spanscore.service.store import Store

Service = TypeVar("Service", bound=Reader, covariant=True)


class Client(ABC, Generic[Service]):
    """`Service` is how much this client may ask for: a `Reader`, a `Store` or a `Collector`."""

    # The server's address; None for a file.
    url: str | None = None

    @abstractmethod
    def call(self, operation: Operation[Service, Reply], given: object = None) -> Reply: ...

    @abstractmethod
    def query(self, sql: str) -> QueryResult: ...

    @abstractmethod
    def export(
        self, request: "ExportRequest"
    ) -> AbstractContextManager[Iterator["ExportFile"]]: ...

    @abstractmethod
    def send(self: "Client[Store]", request: "FileRequest") -> Any:
        """Stores OTLP, and returns the protobuf response."""

    @abstractmethod
    def back_up(self: "Client[Store]", file: Path) -> None: ...
