"""Finds what a breach's bad traces have in common that other traces lack."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.monitors.formats import plain
from spanscore.monitors.monitor import Breach, Identity
from spanscore.storage.monitors import evidence
from spanscore.traces.jsontext import as_text

_VERSION = "service.version"
_MOST_REASONS = 3
_MOST_EXAMPLES = 5
# By how much a slice's share of the bad traces must exceed its share of the others.
_LEAST_EXCESS = 0.25
# The built-in evaluators' own words for a call that was never made, and for a bad argument.
_MISSING = re.compile(r"Missing: ([^\s,]+?)(?:,| ×|\.(?: |$))")
_PARAMETER = re.compile(r"(?:^|\. )In ([^\s,]+), ([^\s:']+):")
_PARTICULARS = re.compile(r"(?<!\w)'.*?'(?!\w)|\".*?\"|\b\d[\w.]*")
_PHRASES = {
    "tool_choice": "called {}",
    "parameter": "had a bad {}",
    "tool_error": "had an error in {}",
    "tool": "called {}",
    "model": "used the model {}",
    "service_version": "ran version {}",
    "service": "came from the service {}",
}
_MISTAKES = ("tool_error", "tool_choice", "parameter")

Feature = tuple[str, str]


class Slice(NamedTuple):
    dimension: str
    value: str
    traces: int
    # Its share of the traces that were fine; None if there were none.
    share_of_others: float | None
    text: str


class ExampleTrace(NamedTuple):
    trace_id: str
    reason: str | None = None
    traces: int | None = None


@dataclass
class Explanation:
    # Each with a few of the traces in it.
    slices: dict[Slice, list[str]] = field(default_factory=dict)
    examples: list[ExampleTrace] = field(default_factory=list)


def explain(cursor: Cursor, identity: Identity, breach: Breach) -> Explanation:
    if not breach.culprits:
        return Explanation()
    results = [*breach.culprits, *breach.others]
    traces, since = {r.trace_id for r in results}, min(r.first_seq for r in results)
    features: dict[str, set[Feature]] = defaultdict(set)
    reasons: dict[str, str] = {}
    for span in evidence.spans_of(cursor, traces, since, [_VERSION]):
        found = {"model": span.model, "service_version": span.resource.get(_VERSION)}
        features[span.trace_id] |= {(key, as_text(value)) for key, value in found.items() if value}
        if span.error is not None and identity.metric == "error_rate":
            reasons.setdefault(span.trace_id, f"{span.name}: {span.error or 'error'}")
    # A trace with no spans has been deleted since it was counted.
    culprits = [r.trace_id for r in breach.culprits if r.trace_id in features]
    others = [r.trace_id for r in breach.others if r.trace_id in features]
    for result in results:
        if result.service:
            features[result.trace_id].add(("service", result.service))
    calls: dict[tuple[str, str], list[evidence.Call]] = defaultdict(list)
    for call in evidence.calls_of(cursor, traces):
        if call.name != identity.tool:
            features[call.trace_id].add(("tool", call.name))
            if call.error is not None:
                features[call.trace_id].add(("tool_error", call.name))
        elif call.error:
            reasons.setdefault(call.trace_id, call.error)
        calls[call.trace_id, call.span_id].append(call)
    if identity.score and not identity.tool and culprits:
        for verdict in evidence.verdicts_of(
            cursor, culprits, identity.score, breach.telling_status
        ):
            if verdict.explanation:
                reasons.setdefault(verdict.trace_id, verdict.explanation)
            if breach.telling_status == "scored":
                made = calls[verdict.trace_id, verdict.span_id]
                features[verdict.trace_id] |= _mistakes(verdict.explanation or "", made)
    if breach.telling_status != "scored" and not others:
        # An evaluator that scores nothing at all is not hindered by what the agent did.
        return Explanation({}, _examples(culprits, reasons))
    slices = _slices({t: features[t] for t in culprits}, [features[t] for t in others])
    return Explanation(slices, _examples(culprits, reasons))


def _mistakes(explanation: str, calls: list[evidence.Call]) -> set[Feature]:
    if parameters := _PARAMETER.findall(explanation):
        return {("parameter", f"{parameter} in {tool}") for tool, parameter in parameters}
    swaps = [(c.name, c.expected_name) for c in calls if c.expected_name not in (None, c.name)]
    if not swaps and (missing := _MISSING.search(explanation)):
        swaps = [("nothing", missing[1])]
    return {("tool_choice", f"{made} where {wanted} was expected") for made, wanted in swaps}


def _slices(
    culprits: dict[str, set[Feature]], others: list[set[Feature]]
) -> dict[Slice, list[str]]:
    """The best of each dimension, the most telling first."""
    among_bad, among_others = _counted(culprits.values()), _counted(others)
    excess = {
        feature: count / len(culprits) - among_others[feature] / max(1, len(others))
        for feature, count in among_bad.items()
    }

    def rank(feature: Feature) -> tuple[float, int, str]:
        # With nothing to compare, that all ran one model says less than any mistake does.
        weight = 1 if others or feature[0] in _MISTAKES else _LEAST_EXCESS
        return -excess[feature] * weight, list(_PHRASES).index(feature[0]), feature[1]

    best: dict[str, Slice] = {}
    found = {}
    for feature in sorted(excess, key=rank):
        (dimension, value), count = feature, among_bad[feature]
        is_told = dimension == "tool" and any(
            best[d].traces >= 0.8 * count for d in _MISTAKES if d in best
        )
        if dimension in best or is_told or excess[feature] < _LEAST_EXCESS:
            continue
        share = round(among_others[feature] / len(others), 4) if others else None
        value = plain(value, 160)
        text = f"{count:,} of the {len(culprits):,} bad traces {_PHRASES[dimension].format(value)}"
        if share:
            text += f", as did {share:.0%} of the others"
        best[dimension] = Slice(dimension, value, count, share, text)
        found[best[dimension]] = [t for t in culprits if feature in culprits[t]][:_MOST_EXAMPLES]
    return found


def _counted(traces: Iterable[set[Feature]]) -> Counter[Feature]:
    return Counter(feature for features in traces for feature in features)


def _examples(culprits: list[str], reasons: dict[str, str]) -> list[ExampleTrace]:
    """A trace for each of the commonest reasons, then the worst of the rest."""
    alike: dict[str, list[str]] = defaultdict(list)
    for trace_id in culprits:
        if trace_id in reasons:
            alike[_PARTICULARS.sub("", reasons[trace_id][:500])].append(trace_id)
    commonest = sorted(alike.values(), key=len, reverse=True)[:_MOST_REASONS]
    examples = {
        ids[0]: ExampleTrace(ids[0], plain(reasons[ids[0]], 300), len(ids)) for ids in commonest
    }
    rest = [ExampleTrace(trace_id) for trace_id in culprits if trace_id not in examples]
    return [*examples.values(), *rest][:_MOST_EXAMPLES]
