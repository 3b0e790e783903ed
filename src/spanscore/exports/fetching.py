"""An export's files, from the database file or from the server that holds it."""

import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from spanscore.collector.exporting import Export, File, Plan
from spanscore.places import reach
from spanscore.storage.database import Database
from spanscore.storage.query import UNHURRIED_SECONDS, Queries
from spanscore.web.archives import unpacked
from spanscore.web.client import Client, ServerError

# DuckDB fills whatever it is given with the pages that it has read.
_MEMORY_MB, _QUERY_MEMORY_MB = 512, 1024


@contextmanager
def fetched(plan: Plan, db: Path, url: str | None, token: str | None) -> Iterator[Iterator[File]]:
    memory_mb = _MEMORY_MB if plan.sql is None else _QUERY_MEMORY_MB
    place = reach(db, url, token, lambda: Database(db, read_only=True, memory_mb=memory_mb))
    if isinstance(place, Client):
        try:
            with place.download("/api/export", plan.model_dump(mode="json")) as reply:
                yield unpacked(reply)
        except tarfile.TarError as error:
            raise ServerError(f"The export from {place.url} broke off: {error}.") from None
    else:
        export = Export(place, Queries(place, UNHURRIED_SECONDS), plan)
        with place, closing(export.files()) as files:
            yield files
