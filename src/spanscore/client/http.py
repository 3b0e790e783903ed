"""A client of a running collector."""

import io
import json
import ssl
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import httpx2
from google.protobuf.json_format import Parse
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status

from spanscore.api import Operation, Reply
from spanscore.api.query import sql as run_sql
from spanscore.client.address import Address
from spanscore.client.base import Client, Service
from spanscore.collector.otlp.signals import BadRequest
from spanscore.storage.query.result import QueryResult
from spanscore.util.errors import BadInput, ServerError
from spanscore.util.http import bearer, direct_client

if TYPE_CHECKING:
    from spanscore.collector.files.requests import FileRequest
    from spanscore.export.parts import ExportFile, ExportRequest

_RETRIES = 30
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"


class HttpClient(Client[Service]):
    def __init__(self, address: Address) -> None:
        self._address, self.url = address, address.url
        self._base = (address.url if "://" in address.url else f"http://{address.url}").rstrip("/")
        with suppress(httpx2.InvalidURL):
            if (url := httpx2.URL(self._base)).scheme in ("http", "https") and url.host:
                return
        raise ServerError(f"{address.url} is not a URL such as http://127.0.0.1:4318.")

    def call(self, operation: Operation[Service, Reply], given: object = None) -> Reply:
        with self._api(operation.name, given) as response:
            body = response.read()
        try:
            return cast(Reply, json.loads(body))
        except ValueError:
            raise ServerError(f"{self.url} is not a spanscore collector.") from None

    def query(self, sql: str) -> QueryResult:
        reply = self.call(run_sql, {"sql": sql})
        return QueryResult(reply["columns"], reply["rows"], reply.get("note"))

    @contextmanager
    def export(self, request: "ExportRequest") -> Iterator[Iterator["ExportFile"]]:
        from spanscore.export.tar_stream import unpacked

        try:
            with self._api("export", request.model_dump(mode="json")) as response:
                yield unpacked(io.BufferedReader(_Body(response)))
        except tarfile.TarError as error:
            raise ServerError(f"The export from {self.url} broke off: {error}.") from None

    def send(self, request: "FileRequest") -> Any:
        """Waits for a collector that is busy."""
        path, media_type = (
            f"/api/import/{request.signal.name}",
            _JSON if request.as_json else _PROTOBUF,
        )
        for _ in range(_RETRIES):
            with self._post(path, request.body, media_type) as response:
                body = response.read()
            if response.status_code != 503:
                break
            time.sleep(1)
        if response.status_code != 200:
            refusal = self._refusal(response)
            raise BadRequest(str(refusal)) if response.status_code in (400, 413) else refusal
        message = request.signal.response
        return Parse(body, message()) if request.as_json else message.FromString(body)

    def back_up(self, file: Path) -> None:
        with self._api("backup", {}) as response, file.open("wb") as out:
            out.writelines(response.iter_bytes())

    @contextmanager
    def _api(self, name: str, given: object) -> Iterator[httpx2.Response]:
        with self._post(f"/api/{name}", json.dumps(given).encode(), _JSON) as response:
            if response.status_code != 200:
                raise self._refusal(response)
            yield response

    @contextmanager
    def _post(self, path: str, body: bytes, media_type: str) -> Iterator[httpx2.Response]:
        headers = {"Content-Type": media_type, **bearer(self._address.token)}
        try:
            # There is no time limit, since a flush takes as long as the scoring does.
            with (
                direct_client(None, self._trust()) as http,
                http.stream("POST", self._base + path, content=body, headers=headers) as response,
            ):
                yield response
        except (httpx2.HTTPError, UnicodeError) as error:
            raise ServerError(f"No answer from {self.url}: {error}") from None

    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self._address.certificate)
        if self._address.certificate:
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def _refusal(self, response: httpx2.Response) -> ServerError:
        if response.status_code == 401:
            return ServerError(f"{self.url} needs its token. Set SPANSCORE_TOKEN.")
        with suppress(ValueError, KeyError, AttributeError):
            body = json.loads(response.read())
            kind = BadInput if response.status_code == 400 else ServerError
            return kind(body.get("error") or body["message"])
        message = ""
        with suppress(DecodeError):
            message = Status.FromString(response.read()).message
        return ServerError(message or f"{self.url} answered {response.status_code}.")


class _Body(io.RawIOBase):
    """A streamed response as the file that `tarfile` reads."""

    def __init__(self, response: httpx2.Response) -> None:
        self._chunks, self._rest = response.iter_bytes(), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(chunk))
        buffer[:size], self._rest = chunk[:size], chunk[size:]
        return size
