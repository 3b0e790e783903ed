"""A collector listening on both ports."""

import os
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import uvicorn

from spanscore.client.address import Address, address_left
from spanscore.collector.access import Access, Tls, is_loopback
from spanscore.collector.grpc_server import start_grpc
from spanscore.collector.intake import Unavailable
from spanscore.config.file import Settings, SettingsError
from spanscore.export.forwarder import run_forwarder
from spanscore.lake.archiver import run_archiver
from spanscore.monitors.runner import run_monitors
from spanscore.server.app import build_app
from spanscore.service.collector import Collector
from spanscore.storage.errors import StorageError
from spanscore.upkeep.retention import run_retention

# Together they stay under the ten seconds that Docker allows.
_REQUEST_GRACE_SECONDS = 4
_SCORING_GRACE_SECONDS = 4
_ANY_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


@dataclass(frozen=True)
class ListenOptions:
    host: str = "127.0.0.1"
    port: int = 4318
    grpc_port: int = 4317
    access: Access = field(default_factory=Access)
    tls: Tls | None = None
    allowed_hosts: tuple[str, ...] = ()
    allow_anonymous: bool = False


class Server:
    def __init__(self, database: Path, settings: Settings, listening: ListenOptions) -> None:
        _check(listening)
        host = listening.host
        with ExitStack() as parts:
            # Ports come first, so that a refused start leaves no new file behind.
            http_socket = parts.enter_context(_bound(host, listening.port, "--port"))
            _bound(host, listening.grpc_port, "--grpc-port").close()
            self.collector = parts.enter_context(Collector(database, settings))
            if settings.forward:
                parts.enter_context(run_forwarder(self.collector, settings.forward))
            parts.enter_context(run_retention(self.collector))
            parts.callback(self._finish_scoring)
            self.grpc_port = self._start_grpc(listening, parts)
            self._prepare_http(listening, http_socket)
            reachable = _joined(_ANY_TO_LOOPBACK.get(host, host), http_socket.getsockname()[1])
            self.url = f"{'https' if listening.tls else 'http'}://{reachable}"
            parts.enter_context(run_monitors(self.collector, self.url))
            parts.enter_context(run_archiver(self.collector))
            certificate = str(listening.tls.certificate.absolute()) if listening.tls else None
            address = Address(self.url, listening.access.local_token, certificate)
            parts.enter_context(address_left(database, address))
            parts.callback(self._stop_listening)
            self._http_thread.start()
            while not self._http.started and self._http_thread.is_alive():
                time.sleep(0.005)
            self._parts = parts.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def _start_grpc(self, listening: ListenOptions, parts: ExitStack) -> int:
        address = _joined(listening.host, listening.grpc_port)
        intake, access = self.collector.intake, listening.access
        try:
            self._grpc, port = start_grpc(intake, access, address, listening.tls)
        except RuntimeError:
            raise SettingsError(f"Cannot listen on {address}. Try another --grpc-port.") from None
        parts.callback(lambda: self._grpc.stop(_REQUEST_GRACE_SECONDS).wait())
        return port

    def _prepare_http(self, listening: ListenOptions, bound: socket.socket) -> None:
        checked = is_loopback(listening.host) or listening.allowed_hosts
        hosts = listening.allowed_hosts if checked else None
        config = uvicorn.Config(
            build_app(self.collector, listening.access, hosts),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Longer than the five seconds between an SDK's batches.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
            ssl_certfile=listening.tls.certificate if listening.tls else None,
            ssl_keyfile=listening.tls.key if listening.tls else None,
        )
        self._http = uvicorn.Server(config)
        self._http_thread = threading.Thread(target=self._http.run, args=([bound],), daemon=True)

    def _stop_listening(self) -> None:
        self._http.should_exit = True
        self._grpc.stop(_REQUEST_GRACE_SECONDS)
        self._http_thread.join(_REQUEST_GRACE_SECONDS + 1)

    def _finish_scoring(self) -> None:
        """What is not done in time is taken up at the next start."""
        with suppress(Unavailable, StorageError):
            self.collector.scoring.flush(_SCORING_GRACE_SECONDS, close=False)


def _check(listening: ListenOptions) -> None:
    access = listening.access
    if access.is_open and not is_loopback(listening.host) and not listening.allow_anonymous:
        raise SettingsError(
            f"--host {listening.host} lets others read your traces. Set SPANSCORE_TOKEN, "
            "or pass --allow-anonymous."
        )
    if access.token and access.token == access.ingest_token:
        raise SettingsError("The ingest token must differ from the token for full access.")
    if tls := listening.tls:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.certificate, tls.key, password="")
        except OSError as error:
            raise SettingsError(
                f"{tls.certificate} and {tls.key} are not a PEM certificate and its "
                f"unencrypted key: {error.strerror}"
            ) from None


def _bound(host: str, port: int, flag: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        message = f"Cannot listen on {_joined(host, port)}: {why}. Choose another {flag} or --host."
        raise SettingsError(message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
