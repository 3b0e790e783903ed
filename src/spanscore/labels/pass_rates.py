"""Finds labels that are a random sample, and corrects an evaluator's pass rate with them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spanscore.labels.correction import Stratum, corrected_rate, worked_through
from spanscore.labels.figures import Json
from spanscore.labels.items import Item
from spanscore.storage.labels.queues import Queue

# The evaluator's verdict on a trace, and people's support for it.
Sample = list[tuple[bool, float]]

_LEAST = 10
_NOT_RANDOM = (
    "These labels are not known to be a random sample, so they cannot give the true pass rate. "
    "Label a queue that has no filter but service and time, or use --assume-random."
)


class TrafficSample(NamedTuple):
    """All that one version of an evaluator has scored."""

    name: str
    decided_spans: int
    # How many traces it passed and failed, of a queue's source or of all. This takes a scan.
    counts: Callable[[Queue | None], tuple[int, int]]


def pass_rate(
    own: Sequence[Item],
    items: Sequence[Item],
    queues: Sequence[Queue],
    traffic: TrafficSample,
    assume_random: bool,
) -> Json:
    """`own` are those of the items that this version scored. `queues` are the newest first."""
    support = {i.trace_id: s for i in items if i.span_id is None and (s := i.support) is not None}
    usable = [item for item in own if item.span_id is None and item.trace_id in support]
    verdicts = {item.trace_id: verdict for item in usable if (verdict := item.machine) is not None}
    everything = [(verdict, support[trace_id]) for trace_id, verdict in verdicts.items()]
    if assume_random:
        note = "This holds only if the labelled traces were drawn at random, as you said."
        return _estimate(everything, traffic.counts(None), note)

    most = 0
    for queue in (queue for queue in queues if queue.is_random):
        reached = worked_through(queue.trace_ids, {item.trace_id for item in items})
        # The verdicts at the time of the draw outlast both rescoring and retention.
        counts, strata = None, verdicts
        if queue.passed is not None and queue.score == traffic.name:
            counts = queue.passed, queue.matched - queue.passed
            strata = dict(zip(queue.trace_ids, map(bool, queue.verdicts), strict=True))
        sample = [(strata[t], support[t]) for t in reached if t in strata and t in support]
        if len(sample) >= _LEAST and not verdicts.keys().isdisjoint(reached):
            note = _from_queue(queue, sum(trace_id not in support for trace_id in reached))
            return _estimate(sample, counts or traffic.counts(queue), note, queue.name)
        most = max(most, len(sample))

    spans = sum(result.passed is not None for item in usable for result in item.results)
    if everything and spans >= traffic.decided_spans:
        passed = sum(verdicts.values())
        return _estimate(everything, (passed, len(verdicts) - passed), "Every trace has a label.")
    if queues and all("steps" in queue.filter for queue in queues):
        return _none("Labels on single steps cannot give the pass rate of whole traces.")
    refusal = _too_few(most) if 0 < most < _LEAST else _none(_NOT_RANDOM)
    return refusal | {"can_assume_random": len(everything) >= _LEAST}


def _estimate(sample: Sample, counts: tuple[int, int], note: str, queue: str | None = None) -> Json:
    if len(sample) < _LEAST:
        return _too_few(len(sample))
    if not sum(counts):
        return _none("The labelled traces are not live traffic.")
    passed, failed = (
        Stratum(count, [support for verdict, support in sample if verdict is wanted])
        for count, wanted in zip(counts, (True, False), strict=True)
    )
    estimate, low, high = corrected_rate(passed, failed)
    rate = {
        "evaluator": passed.traces / sum(counts),
        "corrected": estimate,
        "interval": (low, high),
        "labels": len(sample),
        "traces": sum(counts),
        "queue": queue,
    }
    if any(support == 0.5 for _, support in sample):
        note += " Where reviewers are split, that counts as half a pass."
    return {"pass_rate": rate, "pass_rate_note": note}


def _from_queue(queue: Queue, skipped: int) -> str:
    service, since = queue.filter.get("service"), queue.filter.get("since")
    note = f"From the queue {queue.name!r}, a random sample of the scored traces"
    note += f" of the service {service!r}" if service else ""
    note += f" from {since[:16].replace('T', ' ')}" if since else ""
    note += f" up to {queue.through[:16]} UTC"
    note += "." if queue.passed is None else ", with the verdicts that they had then."
    return note + (f" The {skipped} with no verdict are taken to be like the rest." * bool(skipped))


def _too_few(count: int) -> Json:
    return _none(f"The true pass rate needs {_LEAST} labels from a random sample, and has {count}.")


def _none(note: str) -> Json:
    return {"pass_rate": None, "pass_rate_note": note}
