"""Gathers the records of other tools' exports into requests. A file may hold one on each line."""

from collections.abc import Iterator
from typing import Any

from spanscore.collector.files.formats import converters_for
from spanscore.collector.files.formats.records import Record, pairs
from spanscore.collector.files.requests import NOT_READ, REQUEST_BYTES, FileRequest, Problem
from spanscore.collector.otlp.signals import LOGS, TRACES, Signal
from spanscore.traces.jsontext import dumps


class Conversion:
    def __init__(self) -> None:
        # Each record as JSON, under its signal, resource and scope.
        self._waiting: dict[Signal, dict[tuple[str, str], list[str]]] = {TRACES: {}, LOGS: {}}
        self._size = 0

    def add(self, item: Any) -> Iterator[FileRequest | Problem]:
        try:
            converters = list(converters_for(item))
        except RecursionError:
            converters = []
        if not converters:
            yield Problem(NOT_READ)
        for convert in converters:
            try:
                self._keep(convert())
            except KeyError as error:
                yield Problem(f"a record lacks {error}")
            except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
                yield Problem(f"a record cannot be read: {error}")
            except RecursionError:
                yield Problem("a record is nested too deeply")
            if self._size > REQUEST_BYTES:
                yield from self.requests()

    def requests(self) -> Iterator[FileRequest]:
        """Hands over what has been gathered."""
        for signal, groups in self._waiting.items():
            resources = (
                f'{{"resource":{resource},"{signal.scopes}":'
                f'[{{"scope":{scope},"{signal.records}":[{",".join(records)}]}}]}}'
                for (resource, scope), records in groups.items()
            )
            if groups:
                body = f'{{"{signal.resources}":[{",".join(resources)}]}}'
                yield FileRequest(signal, body.encode(), True, sum(map(len, groups.values())))
            groups.clear()
        self._size = 0

    def _keep(self, record: Record) -> None:
        owners = dumps({"attributes": pairs(record.resource)}), dumps(record.scope)
        content = dumps(record.content)
        self._waiting[record.signal].setdefault(owners, []).append(content)
        self._size += len(content) + len(owners[0])
