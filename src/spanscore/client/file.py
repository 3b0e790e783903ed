"""A client of a database file that this process has open."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanscore.api import Operation, Reply
from spanscore.client.base import Client, Service
from spanscore.storage.query.result import QueryResult

if TYPE_CHECKING:
    from spanscore.collector.files.requests import FileRequest
    from spanscore.export.parts import ExportFile, ExportRequest
    from spanscore.service.store import Store


class FileClient(Client[Service]):
    def __init__(self, service: Service) -> None:
        self._service = service

    def call(self, operation: Operation[Service, Reply], given: object = None) -> Reply:
        return operation(self._service, given)

    def query(self, sql: str) -> QueryResult:
        return self._service.queries.run(sql)

    def export(self, request: "ExportRequest") -> AbstractContextManager[Iterator["ExportFile"]]:
        from spanscore.export.parts import Export

        return closing(Export(self._service.database, self._service.queries, request).files())

    def send(self: "FileClient[Store]", request: "FileRequest") -> Any:
        return self._service.intake.export(
            request.signal, request.body, as_json=request.as_json, is_import=True
        )

    def back_up(self: "FileClient[Store]", file: Path) -> None:
        from spanscore.upkeep.compaction import snapshot

        with snapshot(self._service) as copy:
            shutil.move(copy, file)
