"""The command line. Each command imports what it needs, so that the others start quickly."""

import logging
import os
import sys

from spanscore.cli.commands import app


def main() -> None:
    # Otherwise gRPC's core writes its own lines among ours.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
