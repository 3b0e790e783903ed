"""Archiving on request."""

from typing import Any, TypedDict

from spanscore.api import operation
from spanscore.lake.archiver import Archiver
from spanscore.lake.stores import open_store
from spanscore.service.store import Store
from spanscore.util.errors import InputError


class Archived(TypedDict):
    traces: int
    lake: str


@operation("archive")
def archive(store: Store, _: Any) -> Archived:
    """Safe beside the server's own archiving, as any two writers are."""
    if not store.settings.lake:
        raise InputError("There is no lake to archive to. Set path under [lake].")
    files = open_store(store.settings.lake)
    with store.database.scratch() as scratch:
        return {"traces": Archiver(store, files, scratch).catch_up(), "lake": files.uri}
