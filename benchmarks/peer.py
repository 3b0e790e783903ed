"""MLflow's tracking server on loopback, with SQLite and with its telemetry off."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.figures import timed
from benchmarks.measured_server import Send, over_http
from support import traffic

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
_HEADERS = {"x-mlflow-experiment-id": "0"}
_START_SECONDS = 300


def measure(command: Path, traces: int) -> tuple[float, float]:
    """Spans acknowledged a second, and then seconds from a restart to its first accepted span."""
    bodies = list(traffic.bodies(traffic.traces(traces)))
    with tempfile.TemporaryDirectory() as folder:
        with _running(command, folder, seed=1) as send:
            seconds = sum(timed(send, body) for body in bodies)
        began = time.perf_counter()
        with _running(command, folder, seed=2):
            return traces * traffic.SPANS_A_TRACE / seconds, time.perf_counter() - began


@contextmanager
def _running(command: Path, folder: str, seed: int) -> Iterator[Send]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ["--backend-store-uri", "sqlite:///mlflow.db", "--host", "127.0.0.1", "--port", port]
    process = subprocess.Popen(
        [command.absolute(), "server", *map(str, where), "--workers", "1"],
        cwd=folder,
        env=os.environ | _ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        _wait_until_accepted(process, port, next(traffic.bodies(traffic.traces(1, seed))))
        with over_http(port, _HEADERS) as send:
            yield send
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_until_accepted(process: subprocess.Popen, port: int, body: bytes) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), over_http(port, _HEADERS) as send:
            send(body)
            return
        time.sleep(0.05)
    raise RuntimeError("MLflow did not start")
