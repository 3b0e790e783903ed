"""What a serving command prints, and how it is stopped."""

import gc
import signal
import sys
import threading
from pathlib import Path

from spanscore.server.lifecycle import Server
from spanscore.util.http import shown
from spanscore.util.machine import return_freed_memory

_TRIM_SECONDS = 2


def stop_signal() -> threading.Event:
    """Set by the first SIGTERM or Ctrl-C. A second one ends the process at once."""
    stopped = threading.Event()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stopped.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return stopped


def tune_interpreter() -> None:
    """For a process that has started, and from now on only serves."""
    # The writer needs the interpreter back after each call to DuckDB, and would wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    # Rows hold no cycles, and a request makes thousands.
    gc.freeze()
    gc.set_threshold(20_000)


def wait_for(stopped: threading.Event) -> None:
    """Meanwhile what large requests and results have freed is handed back."""
    while not stopped.wait(_TRIM_SECONDS):
        return_freed_memory()


def announce(server: Server, database: Path) -> None:
    names = ", ".join(rule.name for rule in server.collector.rules) or "none"
    print(f"spanscore is listening on {server.url} (OTLP/HTTP) and port {server.grpc_port} (gRPC)")
    print(f"  dashboard   {server.url}/")
    print(f"  database    {database}")
    if forward := server.collector.settings.forward:
        print(f"  forwarding  {shown(forward)}")
    print(f"  evaluators  {names}", flush=True)
