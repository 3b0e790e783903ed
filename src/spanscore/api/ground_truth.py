"""Ground truth that is posted."""

from typing import Any

from spanscore.api import operation
from spanscore.api.posted_rows import expectation_rows
from spanscore.service.store import Store
from spanscore.storage.rows import Delivery


@operation("expectations")
def expectations(store: Store, given: Any) -> object:
    rows = expectation_rows(given, store.intake.redact)
    store.intake.deliver(Delivery(expectations=rows))
    return {"stored": len(rows)}
