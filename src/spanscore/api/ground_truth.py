"""Ground truth that is posted."""

from typing import Any

from pydantic import Field

from spanscore.api import operation
from spanscore.api.posted_rows import expectation_rows
from spanscore.service.store import Store
from spanscore.storage.ground_truth import postings
from spanscore.storage.rows import Delivery
from spanscore.util.config_types import StrictModel
from spanscore.util.validation import validated


class _Listing(StrictModel):
    search: str = ""
    limit: int = Field(default=1000, ge=1, le=100_000)
    offset: int = Field(default=0, ge=0, lt=2**53)


@operation("expectations")
def expectations(store: Store, given: Any) -> object:
    rows = expectation_rows(given, store.intake.redact)
    store.intake.deliver(Delivery(expectations=rows))
    return {"stored": len(rows)}


@operation("expectations/list")
def list_expectations(store: Store, given: Any) -> object:
    asked = validated(_Listing, given)
    with store.database.cursor() as cursor:
        found, total = postings(cursor, asked.search, asked.limit, asked.offset)
    items = [
        {"trace_id": trace_id, "question_key": key, "input": asked, "messages": earlier, **fields}
        for trace_id, key, asked, earlier, fields in found
    ]
    return {"expectations": items, "total": total}
