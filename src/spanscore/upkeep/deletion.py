"""Deletes traces on request, with all that was derived from them."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Annotated

from duckdb import DuckDBPyConnection as Cursor
from pydantic import Field, StringConstraints

from spanscore.config.file import judge_file
from spanscore.service.store import Store
from spanscore.storage.upkeep import deletion
from spanscore.traces.origins import USER_KEYS
from spanscore.util.config_types import StrictModel

# Senders wait while one portion is deleted.
TRACES_AT_ONCE = 2000

_TraceId = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
_Name = Annotated[str, Field(min_length=1)]


class DeletionRequest(StrictModel):
    trace_ids: list[_TraceId] = []
    session_ids: list[_Name] = []
    user_ids: list[_Name] = []
    user_attribute: _Name | None = None
    dry_run: bool = False
    no_lake: bool = False


def delete_traces(store: Store, asked: DeletionRequest, in_lake: set[str]) -> tuple[int, int]:
    """`in_lake` are the ids that were found there. Returns the numbers of traces and spans."""
    with store.upkeep:
        with store.database.cursor() as cursor:
            found = find_traces(store, asked, cursor) | in_lake
        if asked.dry_run:
            return len(found), 0
        # Another collector may have yet to archive a trace that is named by its id.
        targets = sorted({*found, *asked.trace_ids} if store.settings.lake else found)
        deleted: Counter[str] = Counter()
        if found:
            _empty_judge_cache(store)
        while portion := targets[:TRACES_AT_ONCE]:
            deleted += delete_chosen(store, lambda _: portion, everywhere=True)
            targets = targets[TRACES_AT_ONCE:]
    return len(found), deleted["spans"]


def delete_chosen(
    store: Store, choose: Callable[[Cursor], list[str]], *, everywhere: bool
) -> Counter[str]:
    """The traces are chosen inside the transaction, so that a label cannot come in between."""
    deleted: Counter[str] = Counter()

    def delete(cursor: Cursor) -> None:
        if trace_ids := choose(cursor):
            deleted.update(deletion.delete(cursor, trace_ids, everywhere=everywhere))

    with store.assembly_paused():
        store.writer.write(delete)
    return deleted


def find_traces(
    store: Store, asked: DeletionRequest, cursor: Cursor, *, in_lake: bool = False
) -> set[str]:
    def spellings(ids: list[str]) -> list[str]:
        # An id such as an e-mail address was stored as its mark.
        return [*ids, *map(store.intake.redact, ids)]

    keys = [asked.user_attribute] if asked.user_attribute else USER_KEYS
    found: set[str] = set()
    if asked.trace_ids:
        found |= (deletion.with_ids_in_lake if in_lake else deletion.with_ids)(
            cursor, asked.trace_ids
        )
    if asked.session_ids:
        found |= deletion.of_sessions(cursor, spellings(asked.session_ids), in_lake=in_lake)
    if asked.user_ids:
        found |= deletion.of_users(cursor, spellings(asked.user_ids), keys, in_lake=in_lake)
    return found


def _empty_judge_cache(store: Store) -> None:
    """Cached explanations quote traces, and the cache does not know which traces."""
    if (path := judge_file(store.database.path)).exists():
        from spanscore.evaluators.judge.state import State

        with closing(State(path)) as state:
            state.forget_verdicts()
