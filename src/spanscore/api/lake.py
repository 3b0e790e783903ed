"""Archiving on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict

from spanscore.api import operation
from spanscore.lake.archiver import Archiver
from spanscore.lake.stores import open_store
from spanscore.service.store import Store
from spanscore.util.config_types import StrictModel
from spanscore.util.errors import InputError
from spanscore.util.validation import validated


class _Asked(StrictModel):
    new: bool = False


class Archived(TypedDict):
    traces: int
    lake: str


@operation("archive")
def archive(store: Store, given: Any) -> Archived:
    with archiver_of(store) as archiver:
        archiver.open(accept_another=validated(_Asked, given).new)
        return {"traces": archiver.catch_up(), "lake": archiver.uri}


@contextmanager
def archiver_of(store: Store) -> Iterator[Archiver]:
    """Safe beside the server's own archiving, as any two writers are."""
    if not store.settings.lake:
        raise InputError("There is no lake to archive to. Set path under [lake].")
    with store.database.scratch() as scratch:
        yield Archiver(store, open_store(store.settings.lake), scratch)
