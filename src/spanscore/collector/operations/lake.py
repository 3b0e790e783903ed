"""Archiving on request."""

from typing import Any

from spanscore.collector.archiving import Archiver
from spanscore.collector.store import Store
from spanscore.errors import InputError
from spanscore.lake.stores import open_store


def archive(store: Store, _: Any) -> object:
    """Safe beside the server's own archiving, as any two writers are."""
    if not store.settings.lake:
        raise InputError("There is no lake to archive to. Set path under [lake].")
    files = open_store(store.settings.lake)
    with store.database.scratch() as scratch:
        return {"traces": Archiver(store, files, scratch).catch_up(), "lake": files.uri}


OPERATIONS = {"archive": archive}
