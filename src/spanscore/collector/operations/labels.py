"""Labels from people."""

from typing import Any

from spanscore.collector.posted import annotation_rows
from spanscore.collector.store import Store
from spanscore.storage.rows import Delivery


def annotations(store: Store, given: Any) -> object:
    rows = annotation_rows(given, store.intake.redact)
    store.intake.deliver(Delivery(annotations=rows))
    return {"stored": len(rows)}


OPERATIONS = {"annotations": annotations}
