"""Labels from people."""

from typing import Any

from spanscore.api import operation
from spanscore.api.posted_rows import annotation_rows
from spanscore.service.store import Store
from spanscore.storage.labels import verdicts
from spanscore.storage.rows import Delivery
from spanscore.util.errors import InputError


@operation("annotations")
def annotations(store: Store, given: Any) -> object:
    rows = annotation_rows(given, store.intake.redact)
    store.intake.deliver(Delivery(annotations=rows))
    return {"stored": len(rows)}


@operation("feedback")
def feedback(store: Store, given: Any) -> object:
    """Can write nothing but end users' labels, so the ingest token is enough for it."""
    rows = annotation_rows(given, store.intake.redact)
    if any(row.role == "reviewer" for row in rows):
        raise InputError("This route is for end users. Send a reviewer's to /api/annotations.")
    store.intake.deliver(Delivery(annotations=[row._replace(role="end_user") for row in rows]))
    return {"stored": len(rows)}


def earlier_note(
    store: Store, trace_id: str, name: str, author: str | None, span_id: str | None = None
) -> str | None:
    """Of the reviewer's present label, for a new one that comes without a note."""
    with store.database.cursor() as cursor:
        return verdicts.note_of(cursor, trace_id, span_id, name, store.intake.redact(author))
