"""Traces per CPU-second through assembly and the evaluators, with no server and no database.

    python -m benchmarks.evaluators [--traces N] [--evaluators a,b] [--quick]

With `--quick` each evaluator stops where it would reach for a model, as in the quick lane.
"""

import argparse
import asyncio
import resource
import time
from collections import Counter
from collections.abc import Sequence

from opentelemetry.proto.trace.v1.trace_pb2 import Span as SentSpan

from benchmarks import traffic
from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.lanes import Deferred, Lane, current_lane
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.registry import DEFAULTS, build, find
from spanscore.evaluators.runner import Evaluator, run
from spanscore.traces.assembly import assemble
from spanscore.traces.model import Span
from spanscore.traces.outcomes import Score

BATCH_TRACES = 32
WARM_UP_TRACES = 4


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=200)
    parser.add_argument("--evaluators", default=",".join(DEFAULTS), help="or none")
    parser.add_argument("--threads", type=int, default=1, help="cores for the models")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    current_lane.set(Lane.QUICK if options.quick else Lane.MODEL)
    models = Models(ModelSettings(threads=options.threads))
    names = [name for name in options.evaluators.split(",") if name != "none"]
    evaluators = {name: build(name, {}, models, None) for name in names}
    made = traffic.traces(WARM_UP_TRACES + options.traces)
    traces = [[as_stored(span) for span in spans] for spans in made]
    for title, part in (("The first", traces[:WARM_UP_TRACES]), ("Then", traces[WARM_UP_TRACES:])):
        started, cpu_started = time.perf_counter(), time.process_time()
        verdicts = asyncio.run(score(part, evaluators))
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        print(
            f"{title} {len(part)} traces: {cpu_seconds:.2f} CPU-seconds, "
            f"{len(part) / cpu_seconds:.1f} per CPU-second, {len(part) / seconds:.1f} a second"
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")
    for (name, label), count in sorted(verdicts.items()):
        print(f"{name:22} {label:9} {count}")


if __name__ == "__main__":
    main()
