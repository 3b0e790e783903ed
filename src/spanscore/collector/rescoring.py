"""Scores stored traces again. The work joins the lanes' durable backlog, behind newer traces."""

from functools import partial
from typing import Annotated, Any

from pydantic import AwareDatetime, BeforeValidator

from spanscore.collector.core import Collector
from spanscore.configuring import Table, moment, suggestion
from spanscore.errors import InputError
from spanscore.evaluators.lanes import Lane
from spanscore.mistakes import validated
from spanscore.storage import backfill, work

# Senders wait while one portion is queued.
_SEQS_AT_ONCE = 100_000

_Moment = Annotated[AwareDatetime, BeforeValidator(lambda given: moment(str(given)))]


class _Asked(Table):
    since: _Moment | None = None
    until: _Moment | None = None
    names: list[str] = []
    all: bool = False


def rescore(collector: Collector, given: Any) -> dict[str, Any]:
    asked = validated(_Asked, given)
    if asked.since and asked.until and asked.since >= asked.until:
        raise InputError("The range is empty: since must be earlier than until.")
    versions = {rule.name: rule.version for rule in collector.rules}
    if not versions:
        raise InputError("No evaluator is in use. See --evaluators, and the [[score]] tables.")
    for name in asked.names:
        if name not in versions:
            raise InputError(f"No rule in use is named {name!r}. {suggestion(name, versions)}")
    chosen = {name: versions[name] for name in asked.names or versions}
    period = backfill.Period(asked.since, asked.until)
    with collector.database.cursor() as cursor:
        last = work.last_seq(cursor)
    for end in range(last, 0, -_SEQS_AT_ONCE):
        seqs = range(end - _SEQS_AT_ONCE + 1, end + 1)
        queue = partial(backfill.enqueue, chosen, period, seqs, Lane.MODEL.value, asked.all)
        collector.writer.write(queue)
        collector.scoring.wake()
    return {"versions": chosen, "through": last}
