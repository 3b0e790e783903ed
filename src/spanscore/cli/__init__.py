"""The command line."""

import io
import logging
import os
import sys
import threading

from spanscore.cli.commands import app
from spanscore.util.background import BackgroundThread

# These run the user's own code, or fill a cache that other users may share.
_KEEP_UMASK = ("eval", "fetch-models")


def main() -> None:
    if not any(command in sys.argv[1:2] for command in _KEEP_UMASK):
        # DuckDB makes its log and its temporary files itself.
        os.umask(0o077)
    # Otherwise gRPC's core writes its own lines among ours.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    # Senders' text may be in any script, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except SystemExit as ending:
        # A query that would not stop aborts the process if it ends while Python shuts down.
        query = sys.modules.get("spanscore.storage.query.runner")
        threads = threading.enumerate()
        if query and any(
            t.name == query.THREAD or isinstance(t, BackgroundThread) for t in threads
        ):
            sys.stdout.flush()
            os._exit(ending.code if isinstance(ending.code, int) else 0)
        raise
