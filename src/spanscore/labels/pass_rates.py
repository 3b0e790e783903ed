"""Finds labels that are a random sample, and corrects an evaluator's pass rate with them."""

from collections.abc import Callable, Sequence

from spanscore.labels.correction import Stratum, corrected_rate, worked_through
from spanscore.labels.figures import Json
from spanscore.labels.pairing import Item
from spanscore.storage.queues import Queue

# How many traces the evaluator passed and failed, of a queue's source or of all.
Counts = Callable[[Queue | None], tuple[int, int]]

_LEAST = 10
_NOT_RANDOM = (
    "These labels are not known to be a random sample, so they cannot give the true pass rate. "
    "Label a queue that has no filter but service and time."
)


def pass_rate(
    items: Sequence[Item],
    answered: set[str],
    queues: Sequence[Queue],
    counts: Counts,
    assume_random: bool,
) -> Json:
    """`items` are one version's, and `answered` are the labelled traces of every version."""
    usable = {
        item.trace_id: item
        for item in items
        if item.span_id is None and item.machine is not None and item.support is not None
    }
    everything = list(usable.values())
    if not assume_random:
        most = 0
        for queue in (queue for queue in queues if queue.is_random):
            reached = worked_through(queue.trace_ids, answered)
            sample = [usable[trace_id] for trace_id in reached if trace_id in usable]
            if len(sample) >= _LEAST:
                skipped = sum(trace_id not in answered for trace_id in reached)
                return _estimate(sample, counts(queue), queue, _from_queue(queue, skipped))
            most = max(most, len(sample))
        if len(usable) < _LEAST or len(usable) < sum(everyone := counts(None)):
            return _none(_too_few(most) if most else _NOT_RANDOM)
        return _estimate(everything, everyone, None, "Every scored trace has a label.")
    if len(usable) < _LEAST:
        return _none(_too_few(len(usable)))
    note = "This holds only if the labelled traces were drawn at random, as you said."
    return _estimate(everything, counts(None), None, note)


def _estimate(sample: list[Item], counts: tuple[int, int], queue: Queue | None, note: str) -> Json:
    if not sum(counts):
        return _none("The labelled traces are not live traffic.")
    passed, failed = (
        Stratum(count, [item.support or 0 for item in sample if item.machine is verdict])
        for count, verdict in zip(counts, (True, False), strict=True)
    )
    estimate, low, high = corrected_rate(passed, failed)
    rate = {
        "evaluator": passed.traces / sum(counts),
        "corrected": estimate,
        "interval": (low, high),
        "labels": len(sample),
        "traces": sum(counts),
        "queue": queue and queue.name,
    }
    if any(item.people is None for item in sample):
        note += " A trace on which reviewers are split counts as half a pass."
    return {"pass_rate": rate, "pass_rate_note": note}


def _from_queue(queue: Queue, skipped: int) -> str:
    service = f" of the service {queue.filter['service']!r}" if "service" in queue.filter else ""
    since = (
        f" from {queue.filter['since'][:16].replace('T', ' ')}" if "since" in queue.filter else ""
    )
    note = (
        f"From the queue {queue.name!r}, a random sample of the traces{service}{since} "
        f"up to {queue.through[:16]} UTC."
    )
    return note + (f" The {skipped} left unanswered are taken to be like the rest." * bool(skipped))


def _too_few(count: int) -> str:
    return f"The true pass rate needs {_LEAST} labels from a random sample, and there are {count}."


def _none(note: str) -> Json:
    return {"pass_rate": None, "pass_rate_note": note}
