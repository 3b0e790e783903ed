"""The back end that `--forward` names, reached through a process of its own."""

import pickle
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from spanscore.storage.export.trace_records import Table
from spanscore.util.errors import InputError

_EXAMPLES = "such as http://host:4318/v1/traces or grpc://host:4317"


class Unreachable(Exception):
    """The back end took nothing, for a reason that is not in the data."""


class SendResult(NamedTuple):
    # Why the back end will not take some of a trace's records, by trace id.
    refused: dict[str, str]
    fault: str | None = None


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        known = parts.scheme in ("http", "https", "grpc", "grpcs") and parts.hostname
        valid = known and (parts.port or parts.scheme.startswith("http"))
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"--forward takes an OTLP address, {_EXAMPLES}.")
    if not find_spec("opentelemetry.exporter.otlp.proto.http.log_exporter"):
        raise InputError("--forward needs opentelemetry-exporter-otlp 1.46 or later. Upgrade it.")
    if parts.scheme.startswith("http") and not parts.path.strip("/"):
        parts = parts._replace(path="/v1/traces")
    return parts.geturl()


def shown(url: str) -> str:
    """Without a password or a key in the query."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


class Backend:
    """Encoding costs as much as decoding, and in this process it would slow ingest."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def send(self, table: Table, records: list[Any]) -> dict[str, str]:
        """Returns the traces that were refused, with the reasons."""
        if self._closed:
            raise Unreachable("the collector is stopping")
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-P", "-m", "spanscore.export.sender"]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            pickle.dump((self._url, table, records), requests)
            requests.flush()
            verdict: SendResult = pickle.load(replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._end_process()
            raise Unreachable("the forwarding process ended") from None
        if verdict.fault is not None:
            raise Unreachable(f"{shown(self._url)}: {verdict.fault}. Nothing is lost meanwhile.")
        return verdict.refused

    def close(self) -> None:
        self._closed = True
        self._end_process()

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:
                pass
