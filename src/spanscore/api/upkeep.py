"""Deletion, retention and compaction on request."""

import re
from functools import partial
from typing import Any, NotRequired, TypedDict

from spanscore.api import operation
from spanscore.api.lake import archiver_of
from spanscore.config.retention import Retention
from spanscore.service.store import Store
from spanscore.storage.errors import StorageError
from spanscore.storage.lake.extraction import known_lake
from spanscore.storage.upkeep.retention import file_bytes
from spanscore.upkeep import compaction, deletion, retention
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

_NO_SETTINGS = "This database has archived to a lake, but the configuration has no [lake]."


class Deleted(TypedDict):
    traces: int
    spans: NotRequired[int]
    note: NotRequired[str]


class Compacted(TypedDict):
    bytes_before: int
    bytes_after: int


@operation("delete")
def delete(store: Store, given: Any) -> Deleted:
    asked = validated(deletion.DeletionRequest, given)
    if not (asked.trace_ids or asked.session_ids or asked.user_ids):
        raise InputError("Name a trace, a session or a user to delete.")
    for trace_id in asked.trace_ids:
        if not re.fullmatch("[0-9a-f]{32}", trace_id):
            raise InputError(f"{trace_id[:100]!r} is not a trace id, which is 32 hex digits.")
    traces, spans = _delete_everywhere(store, asked)
    return Deleted(traces=traces) if asked.dry_run else Deleted(traces=traces, spans=spans)


def _delete_everywhere(store: Store, asked: deletion.DeletionRequest) -> tuple[int, int]:
    """Returns only when the traces have left the lake's views too."""
    with store.database.cursor() as cursor:
        has_lake = store.settings.lake or known_lake(cursor)
    if asked.no_lake or not has_lake:
        return deletion.delete_traces(store, asked, set())
    try:
        if not store.settings.lake:
            raise StorageError(_NO_SETTINGS)
        with archiver_of(store) as archiver:
            in_lake = archiver.find(partial(deletion.find_traces, store, asked, in_lake=True))
            counts = deletion.delete_traces(store, asked, in_lake)
            if not asked.dry_run:
                archiver.catch_up()
            return counts
    except StorageError as error:
        if asked.dry_run:
            raise
        deletion.delete_traces(store, asked, set())
        raise StorageError(
            "The traces are deleted from this database, but not from the lake. Run this again "
            f"when the lake can be reached, or pass --no-lake if it is gone. {error}"
        ) from error


@operation("prune")
def prune(store: Store, given: Any) -> Deleted:
    """A limit that is given replaces both of the configuration's."""
    asked, policy = validated(Retention, given), store.settings.retention
    changes = {key: getattr(asked, key) for key in asked.model_fields_set}
    if asked.max_age or asked.max_size:
        changes |= {"max_age": asked.max_age, "max_size": asked.max_size}
    policy = policy.model_copy(update=changes)
    if not (policy.max_age or policy.max_size):
        raise InputError("Give an age or a size, or set max_age or max_size under [retention].")
    deleted = retention.prune(store, policy, by_start=bool(asked.max_age))
    reply = Deleted(traces=deleted["traces"], spans=deleted["spans"])
    return {**reply, "note": retention.TOO_FULL} if retention.is_too_full(store, policy) else reply


@operation("compact")
def compact(store: Store, _: Any) -> Compacted:
    before = file_bytes(store.database.path)
    compaction.compact(store)
    return {"bytes_before": before, "bytes_after": file_bytes(store.database.path)}
