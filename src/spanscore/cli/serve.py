"""What a serving command makes of its flags, what it prints, and how it is stopped."""

import gc
import math
import os
import signal
import sys
import threading
from pathlib import Path

from spanscore.config.file import Settings
from spanscore.evaluators.judge import JudgeSettings
from spanscore.server.lifecycle import Server
from spanscore.util.errors import InputError
from spanscore.util.http import shown
from spanscore.util.machine import return_freed_memory
from spanscore.util.validation import validated

_TRIM_SECONDS = 2


def with_judge(settings: Settings, model: str | None, url: str | None) -> Settings:
    """The flags go over a `[judge]` table, less what it says of another server or model."""
    if model is None:
        if url is not None:
            raise InputError("--judge-url needs --judge, the name of the model on that server.")
        return settings
    table = settings.judge.model_dump() if settings.judge else {}
    if url is not None and url.rstrip("/") != table.get("base_url"):
        table |= {"base_url": url, "api_key_env": None}
    if model != table.get("model"):
        table |= {"model": model, "input_price": None, "output_price": None}
    try:
        judge = validated(JudgeSettings, table | {"cascade": True})
    except InputError as error:
        raise InputError(f"--judge: {error}".replace("base_url", "--judge-url")) from None
    if judge.is_openai and not os.environ.get(variable := judge.key_variable or ""):
        raise InputError(f"--judge needs a key in {variable}, or another server in --judge-url.")
    return settings.model_copy(update={"judge": judge})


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
    if judge := server.collector.settings.judge:
        usd, tokens = judge.daily_caps
        caps = [f"${usd:g}"] * (usd < math.inf) + [f"{tokens:,} tokens"] * (tokens < math.inf)
        print(
            f"  judge       {judge.model} at {shown(judge.url)}, up to {' and '.join(caps)} a day"
        )
    print(f"  evaluators  {names}", flush=True)
