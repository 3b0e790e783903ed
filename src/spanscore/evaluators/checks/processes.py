"""Runs a Python script in a process of its own, with limits. This is not a sandbox."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from spanscore.util.work_clock import WorkClock

_POLL_SECONDS = 0.1
# Sets the limits and becomes the script. `preexec_fn` is not safe in a process with threads.
_LAUNCHER = """
import os, resource, sys
for name, limit in zip(("DATA", "FSIZE", "CPU", "CORE"), map(int, sys.argv[1:])):
    try:
        resource.setrlimit(getattr(resource, "RLIMIT_" + name), (limit, limit))
    except (ValueError, OSError):
        pass  # A lower limit is in force already, or the system has no such limit.
os.execve(sys.executable, [sys.executable, "-I", "-B", "-X", "utf8", "main.py"], {})
"""


class Finished(NamedTuple):
    # None if time ran out, and negative if a signal ended it.
    status: int | None
    stdout: str
    stderr: str
    wrote_too_much: bool


def require_posix(check: str) -> None:
    if os.name != "posix":
        raise ValueError(f"{check} limits a subprocess in ways that need Linux or macOS")


def run_script(
    script: str, *, seconds: float, memory_mb: int, output_bytes: int, stdin: str = ""
) -> Finished:
    """Runs in an empty folder with an empty environment, and ends the whole process group."""
    # The processor limit ends a script that outlives us; threads use it up faster than the clock.
    processor_seconds = int(seconds * (os.cpu_count() or 1)) + 2
    limits = (memory_mb * 2**20, output_bytes + 1, processor_seconds, 0)
    # Files rather than pipes: the size limit covers them, and no child can hold them open.
    with (
        tempfile.TemporaryDirectory(prefix="spanscore-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        Path(folder, "main.py").write_text(script, encoding="utf-8", errors="replace")
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _LAUNCHER, *map(str, limits)],
            stdin=given,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env={},
            start_new_session=True,
        )
        try:
            status = _wait(process, seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        out, err = _read(stdout, output_bytes + 1), _read(stderr, output_bytes + 1)
    too_much = max(len(out), len(err)) > output_bytes
    return Finished(status, out.decode(errors="replace"), err.decode(errors="replace"), too_much)


def _wait(process: "subprocess.Popen[bytes]", seconds: float) -> int | None:
    clock = WorkClock(process.pid, _POLL_SECONDS)
    while clock.advance() < seconds:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
    return None


def _read(file: IO[bytes], most: int) -> bytes:
    file.seek(0)
    return file.read(most)
