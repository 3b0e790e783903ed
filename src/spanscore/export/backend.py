"""The back end that `--forward` names, reached through a process of its own."""

import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from spanscore.storage.export.trace_records import Table
from spanscore.util.errors import InputError
from spanscore.util.http import shown

_EXAMPLES = "such as http://host:4318/v1/traces or grpc://host:4317"


class Unreachable(Exception):
    """The back end took nothing, for a reason that is not in the data."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refusal(NamedTuple):
    # False after a partial success, which OTLP forbids a client to send again.
    send_again: bool
    reason: str


class SendResult(NamedTuple):
    # Why the back end will not take some of a trace's records, by trace id.
    refused: dict[str, Refusal]
    fault: str | None = None
    retry_after: float = 0


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        known = parts.scheme in ("http", "https", "grpc", "grpcs") and parts.hostname
        valid = known and (parts.port or parts.scheme.startswith("http"))
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"--forward takes an OTLP address, {_EXAMPLES}.")
    if parts.scheme.startswith("http") and not parts.path.strip("/"):
        parts = parts._replace(path="/v1/traces")
    return parts.geturl()


class Backend:
    """Encoding costs as much as decoding, and in this process it would slow ingest."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._is_new_batch = False, True

    def finish_batch(self) -> None:
        """Until this, a record that has had an answer is not sent a second time."""
        self._is_new_batch = True

    def send(self, table: Table, records: list[Any]) -> dict[str, Refusal]:
        """Returns the traces that were refused, with the reasons."""
        if self._closed:
            raise Unreachable("the collector is stopping")
        messages: list[object] = [(self._is_new_batch, table, records)]
        self._is_new_batch = False
        if self._process is None or self._process.poll() is not None:
            messages.insert(0, self._url)
            command = [sys.executable, "-P", "-m", "spanscore.export.sender"]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            for message in messages:
                pickle.dump(message, requests)
            requests.flush()
            verdict: SendResult = pickle.load(replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._end_process()
            raise Unreachable("the forwarding process ended") from None
        if verdict.fault is not None:
            fault = f"{shown(self._url)}: {verdict.fault}. Nothing is lost meanwhile."
            raise Unreachable(fault, verdict.retry_after)
        return verdict.refused

    def close(self) -> None:
        self._closed = True
        self._end_process()

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:
                pass
