"""Offline evaluation needs nothing that Windows lacks."""

import subprocess
import sys

from support.process import ENVIRONMENT

# Libraries are imported first, since they choose their own native code by the platform.
WITHOUT_POSIX = """
import asyncio, duckdb, httpx2, numpy, os, psutil, pydantic, rich.progress, signal, sys, sysconfig
import multiprocessing.connection, typer, uuid, uvicorn, zoneinfo
sys.modules.update(fcntl=None, resource=None)
del os.chown, os.nice, os.killpg, signal.SIGALRM, signal.SIGPROF, signal.setitimer
sys.platform = "win32"

import spanscore
from spanscore.cli.commands import app
rows = [{"data": "a", "target": "a"}]
spanscore.evaluate(rows, lambda data: data, {"same": lambda output, target: output == target})
print(spanscore.query("SELECT score FROM scores"))
for command in ("export out", "backup copy.duckdb", "serve --port 0 --grpc-port 0"):
    print(command[:6], app(command.split(), standalone_mode=False))
"""


def test_evaluate_and_query_work_without_posix(tmp_path):
    command = [sys.executable, "-c", WITHOUT_POSIX]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    for line in ("[{'score': 1.0}]", "export None", "backup None", "serve  2"):
        assert line in done.stdout, done.stderr
    assert "needs Linux or macOS" in done.stderr
    assert (tmp_path / "spanscore.duckdb").stat().st_mode & 0o077 == 0
