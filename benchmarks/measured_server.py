"""A collector to measure: its senders, its CPU time and its memory."""

import http.client
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import grpc
import psutil

from benchmarks import large_database
from support.process import PROTOBUF, Served

Send = Callable[[bytes], object]

MODEL_FREE = "function_choice,parameter_extraction,tool_path"
_GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_SAMPLE_SECONDS = 0.05


@contextmanager
def serving(
    evaluators: str | None = None, *, db: Path | None = None, config: str | None = None
) -> Iterator[Served]:
    """On a new database, or on a copy of `db`. With no `evaluators`, the default ones run."""
    with tempfile.TemporaryDirectory() as folder:
        if db:
            shutil.copy(db, Path(folder, "test.duckdb"))
        chosen = ["--evaluators", evaluators] if evaluators else []
        server = Served(Path(folder), *chosen, config=config)
        server.timeout = None
        try:
            yield server
        finally:
            server.kill()


@contextmanager
def filled(given: Path | None, *, quick: bool) -> Iterator[Path]:
    """The given database, or else one that is made for the purpose."""
    with tempfile.TemporaryDirectory() as folder:
        path = given or Path(folder, "filled.duckdb")
        if not given:
            large_database.fill(
                path, 30_000 if quick else 1_000_000, seed_traces=50 if quick else 500
            )
        yield path


@contextmanager
def over_http(port: int, headers: dict[str, str] | None = None) -> Iterator[Send]:
    """One connection. Like an exporter, it tries again when it is asked to."""

    def send(body: bytes) -> None:
        while True:
            connection.request("POST", "/v1/traces", body, PROTOBUF | (headers or {}))
            reply = connection.getresponse()
            content = reply.read()
            if reply.status == 200:
                return
            if reply.status != 503:
                raise RuntimeError(f"the server answered {reply.status}: {content[:300]!r}")
            time.sleep(1)

    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        yield send


@contextmanager
def over_grpc(address: str) -> Iterator[Send]:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel.unary_unary(_GRPC_METHOD)


def count(server: Served, view: str) -> int:
    [[rows]] = server.sql(f"SELECT count(*) FROM {view}")
    return rows


def cpu_seconds(server: Served) -> float:
    """Of all its processes, those that have ended included."""
    return sum(_each_process(server, lambda process: sum(process.cpu_times()[:4])))


def megabytes(server: Served) -> float:
    """Resident memory, added up. Pages that processes share are counted for each."""
    return sum(_each_process(server, lambda process: process.memory_info().rss)) / 1e6


@contextmanager
def memory_watched(server: Served) -> Iterator[list[float]]:
    """Yields a list that grows by a reading every 50 ms."""
    readings, done = [megabytes(server)], threading.Event()

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            readings.append(megabytes(server))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()


def _each_process(server: Served, measure: Callable[[psutil.Process], float]) -> Iterator[float]:
    collector = psutil.Process(server.process.pid)
    for process in (collector, *collector.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            # Between fork and exec, a child reports its parent's memory.
            if process is collector or process.cmdline() != collector.cmdline():
                yield measure(process)
