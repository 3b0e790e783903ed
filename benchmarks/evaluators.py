"""Traces through assembly and the evaluators, with no server and no database."""

import asyncio
import gc
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import psutil
from opentelemetry.proto.trace.v1.trace_pb2 import Span as SentSpan

from benchmarks.figures import flags, show
from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.lanes import Deferred, Lane, current_lane
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.registry import DEFAULTS, build, find
from spanscore.evaluators.runner import Evaluator, run
from spanscore.traces.assembly import assemble
from spanscore.traces.model import Span
from spanscore.traces.outcomes import Score
from support import traffic

BATCH_TRACES = 32
WARM_UP_TRACES = 20


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    verdicts: Counter


def as_stored(sent: SentSpan) -> Span:
    attributes = {
        pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in sent.attributes
    }
    return Span(
        sent.trace_id.hex(),
        sent.span_id.hex(),
        sent.parent_span_id.hex() or None,
        sent.name,
        start_ns=sent.start_time_unix_nano,
        end_ns=sent.end_time_unix_nano,
        attributes=attributes,
    )


async def verdict(name: str, evaluator: Evaluator, case: Case) -> tuple[str, str]:
    try:
        outcome = await run(evaluator, case)
    except Deferred:
        return name, "deferred"
    return name, str(outcome.label) if isinstance(outcome, Score) else type(outcome).__name__


async def score(traces: Sequence[list[Span]], evaluators: dict[str, Evaluator]) -> Counter:
    verdicts = Counter()
    for first in range(0, len(traces), BATCH_TRACES):
        batch = [Cases(assemble(spans)) for spans in traces[first : first + BATCH_TRACES]]
        work = [
            verdict(name, evaluator, case)
            for cases in batch
            for name, evaluator in evaluators.items()
            for case in cases.on(find(name).scope)
        ]
        if current_lane.get() is Lane.QUICK:
            verdicts.update([await each for each in work])
        else:
            verdicts.update(await asyncio.gather(*work))
    return verdicts


def measure(traces: list[list[Span]], names: Iterable[str], lane: Lane, models: Models) -> Timing:
    current_lane.set(lane)
    evaluators = {name: build(name, {}, models, None) for name in names}
    began, cpu_began = time.perf_counter(), time.process_time()
    verdicts = asyncio.run(score(traces, evaluators))
    if failed := [name for name, label in verdicts if label == "Failed"]:
        raise SystemExit(f"{failed[0]} failed, so its time would mean nothing")
    return Timing(time.perf_counter() - began, time.process_time() - cpu_began, verdicts)


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--traces", type=int, help="through the models; ten times as many without")
    parser.add_argument("--threads", type=int, help="cores for the models")
    options = parser.parse_args()
    count = options.traces or (16 if options.quick else 200)
    models, source = Models(ModelSettings(threads=options.threads)), traffic.traces()

    def timed(total: int, names: Iterable[str], lane: Lane) -> Timing:
        traces = [[as_stored(span) for span in spans] for spans in islice(source, total)]
        return measure(traces, names, lane, models)

    # As in a scoring worker.
    gc.set_threshold(50_000)
    timed(WARM_UP_TRACES, DEFAULTS, Lane.QUICK)
    for title, names in (("Assembly", []), ("Assembly and what needs no model", DEFAULTS)):
        rate = 10 * count / timed(10 * count, names, Lane.QUICK).cpu_seconds
        show(f"{title}, traces", rate, "per CPU-s", least=500)

    show("The first trace through the models", timed(1, DEFAULTS, Lane.MODEL).seconds, "s")
    seconds, cpu_seconds, verdicts = timed(count, DEFAULTS, Lane.MODEL)
    if verdicts["retrieval_relevance", "Skipped"]:
        raise SystemExit("The models could not be had. Run `spanscore fetch-models`.")
    show("All default evaluators, traces", count / seconds, "a second", least=10)
    show("All default evaluators, traces", count / cpu_seconds, "per CPU-s")
    show("Memory of this process", psutil.Process().memory_info().rss / 2**20, "MiB")


if __name__ == "__main__":
    main()
