"""Deletion, retention and compaction on request."""

import re
from typing import Any

from spanscore.collector.store import Store
from spanscore.collector.upkeep import copies, erasing, retention
from spanscore.collector.upkeep.settings import Retention
from spanscore.errors import InputError
from spanscore.mistakes import validated
from spanscore.storage.expiry import file_bytes

_IN_THE_LAKE = (
    "A deletion reaches the lake at the next archiving. Traces that only the lake holds are not "
    "counted here, and are found by trace id alone, not by session or user."
)


def delete(store: Store, given: Any) -> object:
    asked = validated(erasing.Erasure, given)
    if not (asked.trace_ids or asked.session_ids or asked.user_ids):
        raise InputError("Name a trace, a session or a user to delete.")
    for trace_id in asked.trace_ids:
        if not re.fullmatch("[0-9a-f]{32}", trace_id):
            raise InputError(f"{trace_id[:100]!r} is not a trace id, which is 32 hex digits.")
    deleted = erasing.erase(store, asked)
    return deleted | {"note": _IN_THE_LAKE} if store.settings.lake else deleted


def prune(store: Store, given: Any) -> object:
    """A limit that is given replaces both of the configuration's."""
    asked, policy = validated(Retention, given), store.settings.retention
    changes = {key: getattr(asked, key) for key in asked.model_fields_set}
    if asked.max_age or asked.max_size:
        changes |= {"max_age": asked.max_age, "max_size": asked.max_size}
    policy = policy.model_copy(update=changes)
    if not (policy.max_age or policy.max_size):
        raise InputError("Give an age or a size, or set max_age or max_size under [retention].")
    deleted = retention.prune(store, policy)
    note = {"note": retention.TOO_FULL} if retention.is_too_full(store, policy) else {}
    return {"traces": deleted["traces"], "spans": deleted["spans"], **note}


def compact(store: Store, _: Any) -> object:
    before = file_bytes(store.database.path)
    copies.compact(store)
    return {"bytes_before": before, "bytes_after": file_bytes(store.database.path)}


OPERATIONS = {"delete": delete, "prune": prune, "compact": compact}
