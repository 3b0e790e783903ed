"""Queries a lake in a folder without Trino."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spanscore.lake.delta_log import DeltaLog
from spanscore.lake.stores import Folder, explained
from spanscore.storage.lake.local_query import lake_queries
from spanscore.storage.query.result import QueryResult
from spanscore.util.errors import InputError


@contextmanager
def folder_reader(root: Path) -> Iterator[Callable[[str], QueryResult]]:
    """Every query sees the lake as it was when this was called."""
    with TemporaryDirectory(prefix="spanscore-") as scratch:
        log = DeltaLog(store := Folder(root.absolute()), Path(scratch))
        with explained(store):
            log.refresh()
        if log.version < 0:
            raise InputError(f"{root} is a folder, and holds no lake. Give --db a file or a lake.")
        parts = defaultdict(list)
        for file in log.files.values():
            parts[file.part].append(root.absolute() / file.name)
        with lake_queries(parts, Path(scratch)) as run:
            yield run
