"""Waits for scoring, and scores stored traces again."""

from functools import partial
from typing import Any, TypedDict

from spanscore.api import operation
from spanscore.evaluators.lanes import Lane
from spanscore.service.collector import Collector
from spanscore.storage.period import Period
from spanscore.storage.scoring import backfill, work
from spanscore.util.config_types import Moment, StrictModel, suggestion
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

# Senders wait while one portion is queued.
_SEQS_AT_ONCE = 100_000


class _Asked(StrictModel):
    since: Moment | None = None
    until: Moment | None = None
    names: list[str] = []
    all: bool = False


class Queued(TypedDict):
    versions: dict[str, str]
    through: int


@operation("flush")
def flush(collector: Collector, _: Any) -> dict[str, Any]:
    collector.scoring.flush()
    return {}


@operation("score")
def rescore(collector: Collector, given: Any) -> Queued:
    """The work joins the lanes' durable backlog, behind newer traces."""
    asked = validated(_Asked, given)
    if asked.since and asked.until and asked.since >= asked.until:
        raise InputError("The range is empty: since must be earlier than until.")
    if not (versions := collector.versions):
        raise InputError("No evaluator is in use. See --evaluators, and the [[score]] tables.")
    for name in asked.names:
        if name not in versions:
            raise InputError(f"No rule in use is named {name!r}. {suggestion(name, versions)}")
    chosen = {name: versions[name] for name in asked.names or versions}
    period = Period(asked.since, asked.until)
    with collector.database.cursor() as cursor:
        last = work.last_seq(cursor)
    for end in range(last, 0, -_SEQS_AT_ONCE):
        seqs = range(end - _SEQS_AT_ONCE + 1, end + 1)
        queue = partial(backfill.enqueue, chosen, period, seqs, Lane.MODEL.value, asked.all)
        collector.writer.write(queue)
        collector.scoring.wake()
    return {"versions": chosen, "through": last}
