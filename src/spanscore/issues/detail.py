"""All that is shown of one issue."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.issues.requests import RequestKind, request_kinds
from spanscore.storage.issues import detail as stored
from spanscore.storage.issues import listing
from spanscore.storage.issues.detail import Feature, Occurrence
from spanscore.storage.issues.listing import FaultKind, Issue
from spanscore.storage.trace_filter import TraceFilter
from spanscore.util.intervals import wilson

_READ_REQUESTS = 200
# Of more traces than this, the healthy ones are sampled.
_MOST_COMPARED = 10_000
_MOST_ROWS = 6
# By how much a feature must be commoner among the issue's traces than among healthy ones.
_LEAST_EXCESS = 0.2


class InRelease(NamedTuple):
    version: str
    # All the service's traces in that release, and those with the issue.
    total: int
    traces: int


class Companion(NamedTuple):
    issue_id: str
    title: str
    traces: int


@dataclass
class IssueDetail:
    issue: Issue
    # How many of its service's traces with no failure and no error it was compared with.
    healthy: int
    in_common: list[Feature]
    releases: list[InRelease]
    together_with: list[Companion]
    # How many of its latest requests were sorted into `requests`.
    requests_read: int
    requests: list[RequestKind]
    examples: list[Occurrence]
    # Of all the issues with its score and fault. None for a tool's errors.
    kind: FaultKind | None


def detail_of(
    cursor: Cursor, selection: TraceFilter, issue_id: str, examples: int
) -> IssueDetail | None:
    listing.gather(cursor, selection)
    if not (issue := listing.named(cursor, [issue_id]).get(issue_id)):
        return None
    sizes = stored.release_sizes(cursor, selection, issue)
    healthy = stored.choose(cursor, selection, issue, 1 + sum(sizes.values()) // _MOST_COMPARED)
    keys = stored.latest_keys(cursor, max(examples, _READ_REQUESTS))
    requests = stored.requests(cursor, keys[:_READ_REQUESTS])
    least = max(2, math.ceil(_LEAST_EXCESS * issue.traces))
    shared = {k: n for k, n in stored.companions(cursor, issue, 3).items() if n >= least}
    others = listing.named(cursor, shared) if shared else {}
    kinds = {(it.score, it.fault): it for it in listing.fault_kinds(cursor, issue.score)}
    features = stored.features(cursor, least)
    hit = {it.value: it.traces for it in features if it.dimension == "release"}
    releases = [InRelease(name, total, hit.get(name, 0)) for name, total in sizes.items() if name]
    erring = {it.subject for it in (issue, *others.values()) if it.score is None}
    return IssueDetail(
        issue,
        healthy,
        _telling(features, issue, healthy, erring) if healthy else [],
        releases[:_MOST_ROWS],
        [Companion(key, others[key].title, traces) for key, traces in shared.items()],
        len(requests),
        request_kinds(requests, _MOST_ROWS),
        stored.occurrences(cursor, issue, keys[:examples]),
        kinds.get((issue.score or "", issue.fault)),
    )


def _telling(
    features: list[Feature], issue: Issue, healthy: int, erring: set[str | None]
) -> list[Feature]:
    """Those that chance does not explain. `erring` are the tools whose errors are shown already."""

    def excess(it: Feature) -> float:
        return it.traces / issue.traces - it.healthy / healthy

    def is_telling(it: Feature) -> bool:
        is_subject = f"{issue.subject}.".startswith(f"{it.value}.")
        if it.dimension == "tool" and is_subject:
            return False
        if it.dimension in ("tool", "tool_error") and it.value in erring:
            return False
        is_sure = wilson(it.traces, issue.traces)[0] > wilson(it.healthy, healthy)[1]
        return is_sure and it.traces > 1 and excess(it) >= _LEAST_EXCESS

    return sorted(filter(is_telling, features), key=lambda it: (-excess(it), it))[:_MOST_ROWS]
