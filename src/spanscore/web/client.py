"""Talks to a running collector."""

import http.client
import json
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status

from spanscore.collector.otlp.signals import BadRequest
from spanscore.web.address import Address

_RETRIES = 30
_CONNECT_SECONDS = 10


class ServerError(Exception):
    """The collector could not be reached, or refused. The message says which."""


class BadInput(ServerError, ValueError):
    """The collector found fault with what it was asked."""


class Client:
    def __init__(self, address: Address) -> None:
        self._address, self.url = address, address.url
        try:
            self._url = urlsplit(address.url if "://" in address.url else f"http://{address.url}")
            valid = self._url.scheme in ("http", "https") and self._url.hostname
        except ValueError:
            valid = False
        if not valid:
            raise ServerError(f"{address.url} is not a URL such as http://127.0.0.1:4318.")

    def call(self, path: str, payload: object) -> Any:
        status, reply = self._post(path, json.dumps(payload).encode(), "application/json")
        if status != 200:
            raise self._refusal(status, reply)
        try:
            return json.loads(reply)
        except ValueError:
            raise ServerError(f"{self._address.url} is not a spanscore collector.") from None

    def export(self, signal: str, body: bytes, content_type: str) -> bytes:
        """The OTLP response. A collector that is busy is waited for."""
        for _ in range(_RETRIES):
            status, reply = self._post(f"/v1/{signal}", body, content_type)
            if status != 503:
                break
            time.sleep(1)
        if status != 200:
            refusal = self._refusal(status, reply)
            raise BadRequest(str(refusal)) if status in (400, 413) else refusal
        return reply

    @contextmanager
    def download(self, path: str, payload: object) -> Iterator[http.client.HTTPResponse]:
        """A reply that is too large to hold, to be read in pieces."""
        with self._response(path, json.dumps(payload).encode(), "application/json") as response:
            if response.status != 200:
                raise self._refusal(response.status, response.read())
            yield response

    def _post(self, path: str, body: bytes, content_type: str) -> tuple[int, bytes]:
        with self._response(path, body, content_type) as response:
            try:
                return response.status, response.read()
            except (OSError, http.client.HTTPException) as error:
                raise self._no_answer(error) from None

    @contextmanager
    def _response(
        self, path: str, body: bytes, content_type: str
    ) -> Iterator[http.client.HTTPResponse]:
        headers = {"Content-Type": content_type}
        if self._address.token:
            headers["Authorization"] = f"Bearer {self._address.token}"
        with ExitStack() as parts:
            try:
                connection = parts.enter_context(closing(self._connection()))
                connection.connect()
                # A flush takes as long as the scoring does.
                connection.sock.settimeout(None)
                connection.request("POST", self._url.path.rstrip("/") + path, body, headers)
                response = connection.getresponse()
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise self._no_answer(error) from None
            try:
                yield response
            except (http.client.HTTPException, ConnectionError) as error:
                raise self._no_answer(error) from None

    def _no_answer(self, error: Exception) -> ServerError:
        return ServerError(f"No answer from {self._address.url}: {error}")

    def _connection(self) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._url.netloc, timeout=_CONNECT_SECONDS)
        context = ssl.create_default_context(cafile=self._address.certificate)
        if self._address.certificate:
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return http.client.HTTPSConnection(
            self._url.netloc, timeout=_CONNECT_SECONDS, context=context
        )

    def _refusal(self, status: int, reply: bytes) -> ServerError:
        if status == 401:
            return ServerError(f"{self._address.url} needs its token. Set SPANSCORE_TOKEN.")
        with suppress(ValueError, KeyError, AttributeError):
            body = json.loads(reply)
            kind = BadInput if status == 400 else ServerError
            return kind(body.get("error") or body["message"])
        message = ""
        with suppress(DecodeError):
            message = Status.FromString(reply).message
        return ServerError(message or f"{self._address.url} answered {status}.")
