"""A database file or a server behind one face, so that `--db` works whoever holds the file."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from spanscore.lake.trino import is_trino, trino_reader
from spanscore.storage.database import Database
from spanscore.storage.errors import Locked
from spanscore.storage.query import UNHURRIED_SECONDS, Queries, Table
from spanscore.web.address import Address, find_address
from spanscore.web.client import Client

if TYPE_CHECKING:
    from spanscore.collector.files.requests import Request

Opened = TypeVar("Opened")
Reader = Callable[[str], Table]
Operator = Callable[[str, Any], Any]

# A server that is starting or stopping holds the file without an address beside it.
_PATIENCE_SECONDS = 10


class Destination(NamedTuple):
    # Returns the OTLP response.
    export: Callable[["Request"], Any]
    flush: Callable[[], object]
    query: Reader
    rescore: Callable[[object], Any]


@contextmanager
def reader(db: Path, url: str | None, token: str | None) -> Iterator[Reader]:
    if url and is_trino(url):
        with trino_reader(url) as run:
            yield run
        return
    if not url and (db / "_delta_log").is_dir():
        from spanscore.lake.reading import folder_reader

        with folder_reader(db) as run:
            yield run
        return
    place = reach(db, url, token, lambda: Database(db, read_only=True))
    if isinstance(place, Client):
        yield _remote(place).query
    else:
        with place:
            yield Queries(place, UNHURRIED_SECONDS).run


@contextmanager
def destination(
    db: Path, url: str | None, token: str | None, config: Path | None, evaluators: str | None
) -> Iterator[Destination]:
    from spanscore.collector.core import Collector
    from spanscore.collector.rescoring import rescore
    from spanscore.collector.settings import load_settings

    place = reach(db, url, token, lambda: Collector(db, load_settings(config, evaluators)))
    if isinstance(place, Client):
        if config or evaluators:
            print("The running server scores with its own settings.", file=sys.stderr)
        yield _remote(place)
    else:
        with place:
            yield Destination(
                lambda r: place.intake.export(r.signal, r.body, as_json=r.as_json),
                place.scoring.flush,
                place.queries.run,
                partial(rescore, place),
            )


@contextmanager
def operator(
    db: Path, url: str | None, token: str | None, config: Path | None = None
) -> Iterator[Operator]:
    """Calls the API's operations by name. A file that no server holds is opened, or created."""
    from spanscore.collector.operations import operations
    from spanscore.collector.settings import load_settings
    from spanscore.collector.store import Store

    place = reach(db, url, token, lambda: Store(db, load_settings(config)))
    if isinstance(place, Client):
        yield lambda name, payload: place.call(f"/api/{name}", payload)
    else:
        with place:
            yield lambda name, payload: operations()[name](place, payload)


def reach(
    db: Path, url: str | None, token: str | None, open_file: Callable[[], Opened]
) -> Client | Opened:
    """The server at `url`, else the opened file, else the server that holds it."""
    if url:
        return Client(Address(url, token))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        # Asked first, since a server lets go of its file for a moment when it compacts it.
        if address := find_address(db):
            return Client(address)
        try:
            return open_file()
        except Locked:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _remote(client: Client) -> Destination:
    def export(request: "Request") -> Any:
        from google.protobuf.json_format import Parse

        kind = "application/json" if request.as_json else "application/x-protobuf"
        reply, response = (
            client.export(request.signal.name, request.body, kind),
            request.signal.response,
        )
        return Parse(reply, response()) if request.as_json else response.FromString(reply)

    def query(sql: str) -> Table:
        reply = client.call("/api/sql", {"sql": sql})
        return Table(reply["columns"], reply["rows"], reply.get("note"))

    flush = partial(client.call, "/api/flush", {})
    return Destination(export, flush, query, partial(client.call, "/api/score"))
