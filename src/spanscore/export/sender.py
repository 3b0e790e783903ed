"""The forwarding process: records come in on standard input, and go out as OTLP requests."""

import logging
import os
import pickle
import signal
import sys
from collections.abc import Hashable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from google.protobuf.message import EncodeError

from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.export.backend import Refusal, SendResult, Unreachable
from spanscore.export.otlp_encoder import logs_request, spans_request
from spanscore.export.result_formats import with_evaluations
from spanscore.export.transports import Answer, connect
from spanscore.storage.export.trace_records import Table
from spanscore.storage.query.process_memory import lift_inherited_limit

# After this many internal errors, the content is suspected.
_MOST_BREAKS = 3


class Sender:
    """Each record's answer is kept, so a batch that is tried again goes on where it stopped."""

    def __init__(self, url: str) -> None:
        self._transport = cache(partial(connect, url))
        self.forget()

    def forget(self) -> None:
        self._answered: dict[Hashable, Refusal | None] = {}
        self._breaks = 0

    def send(self, table: Table, records: list[Any]) -> dict[str, Refusal]:
        keys = [_key(table, record) for record in records]
        if new := [r for r, key in zip(records, keys, strict=True) if key not in self._answered]:
            self._request(table, new)
        refused: dict[str, Refusal] = {}
        for record, key in zip(records, keys, strict=True):
            if refusal := self._answered[key]:
                trace_id = (record[0] if table == "spans" else record).trace_id
                refused[trace_id] = max(refusal, refused.get(trace_id, refusal))
        return refused

    def _request(self, table: Table, records: list[Any]) -> None:
        """A request that is refused is halved, so that one bad record holds up no other."""
        answer, reason = self._ask(table, records)
        if answer is Answer.REFUSED and (half := len(records) // 2):
            self._request(table, records[:half])
            self._request(table, records[half:])
            return
        refusal = Refusal(answer is not Answer.PARTLY_TAKEN, reason)
        for record in records:
            self._answered[_key(table, record)] = None if answer is Answer.TAKEN else refusal

    def _ask(self, table: Table, records: list[Any]) -> tuple[Answer, str]:
        try:
            body = _encoded(table, records)
        except (ValueError, TypeError, RecursionError, EncodeError) as error:
            return Answer.REFUSED, f"OTLP cannot hold one of its {table} ({type(error).__name__})"
        export = self._transport(TRACES if table == "spans" else LOGS)
        answer, said, retry_after = export(body)
        if answer is Answer.BROKE:
            self._breaks += 1
            is_content = self._breaks > _MOST_BREAKS and export(b"").answer is Answer.TAKEN
            answer = Answer.REFUSED if is_content else Answer.UNAVAILABLE
        if answer is Answer.UNAVAILABLE or (answer is Answer.NOT_OFFERED and table == "spans"):
            raise Unreachable(f"it {said}", retry_after)
        return answer, f"the back end {said} when sent {table}"


def _key(table: Table, record: Any) -> Hashable:
    return (record[0].trace_id, record[0].span_id, *record[1]) if table == "spans" else record


def _encoded(table: Table, records: list[Any]) -> bytes:
    if table == "logs":
        return logs_request(records)
    return spans_request((span, with_evaluations(span, results)) for span, results in records)


def _serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    lift_inherited_limit()
    os.nice(10)
    # A warning about a malformed header would quote it.
    logging.getLogger().addHandler(logging.NullHandler())
    # The pipes break when the collector is killed.
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        sender = Sender(pickle.load(sys.stdin.buffer))
        while True:
            is_new_batch, table, records = pickle.load(sys.stdin.buffer)
            if is_new_batch:
                sender.forget()
            try:
                verdict = SendResult(sender.send(table, records))
            except Unreachable as error:
                verdict = SendResult({}, str(error), error.retry_after)
            except Exception as error:
                verdict = SendResult({}, str(error) or type(error).__name__)
            pickle.dump(verdict, sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
