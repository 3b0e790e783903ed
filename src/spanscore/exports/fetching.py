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


@contextmanager
def fetched(plan: Plan, db: Path, url: str | None, token: str | None) -> Iterator[Iterator[File]]:
    place = reach(db, url, token, lambda: Database(db, read_only=True))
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
