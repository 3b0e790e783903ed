"""Ground truth that is posted."""

from typing import Any

from spanscore.collector.posted import expectation_rows
from spanscore.collector.store import Store
from spanscore.storage.rows import Delivery


def expectations(store: Store, given: Any) -> object:
    rows = expectation_rows(given, store.intake.redact)
    store.intake.deliver(Delivery(expectations=rows))
    return {"stored": len(rows)}


OPERATIONS = {"expectations": expectations}
