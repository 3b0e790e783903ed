"""What `spanscore tail` asks for."""

from typing import Any

from pydantic import Field

from spanscore.collector.store import Store
from spanscore.configuring import Table
from spanscore.mistakes import validated
from spanscore.storage.monitoring.tail import scored_traces


class _Asked(Table):
    after: int | None = Field(default=None, ge=0)
    last: int = Field(default=10, ge=0, le=1000)
    failures: bool = False
    service: str | None = Field(default=None, max_length=1000)


def tail(store: Store, given: Any) -> object:
    with store.database.cursor() as cursor:
        return scored_traces(cursor, **dict(validated(_Asked, given)))


OPERATIONS = {"tail": tail}
