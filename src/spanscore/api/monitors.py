"""What `spanscore tail` asks for."""

from typing import Any

from pydantic import Field

from spanscore.api import operation
from spanscore.service.reader import Reader
from spanscore.storage.monitors.tail import scored_traces
from spanscore.util.config_types import StrictModel
from spanscore.util.validation import validated


class _Asked(StrictModel):
    after: int | None = Field(default=None, ge=0)
    last: int = Field(default=10, ge=0, le=1000)
    failures: bool = False
    service: str | None = Field(default=None, max_length=1000)


@operation("tail")
def tail(reader: Reader, given: Any) -> dict[str, Any]:
    with reader.database.cursor() as cursor:
        return scored_traces(cursor, **dict(validated(_Asked, given)))
