"""All that is shown of one issue."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.issues.requests import RequestKind, request_kinds
from spanscore.storage.issues import detail as stored
from spanscore.storage.issues import listing
from spanscore.storage.issues.detail import Feature, InRelease, Occurrence
from spanscore.storage.issues.listing import FaultKind, Issue
from spanscore.storage.trace_filter import TraceFilter
from spanscore.util.intervals import wilson

_READ_REQUESTS = 200
_MOST_ROWS = 6
# By how much a feature must be commoner among the issue's traces than among healthy ones.
_LEAST_EXCESS = 0.2


class Companion(NamedTuple):
    issue_id: str
    title: str
    traces: int


@dataclass
class IssueDetail:
    issue: Issue
    # The traces of its service that have no failure and no error.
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
    healthy = stored.choose(cursor, selection, issue)
    keys = stored.latest_keys(cursor, max(examples, _READ_REQUESTS))
    requests = stored.requests(cursor, keys[:_READ_REQUESTS])
    least = max(2, math.ceil(_LEAST_EXCESS * issue.traces))
    shared = {k: n for k, n in stored.companions(cursor, issue, 3).items() if n >= least}
    others = listing.named(cursor, shared) if shared else {}
    kinds = {(it.score, it.fault): it for it in listing.fault_kinds(cursor, issue.score)}
    return IssueDetail(
        issue,
        healthy,
        _telling(stored.features(cursor, least), issue, healthy) if healthy else [],
        stored.releases(cursor, _MOST_ROWS),
        [Companion(key, others[key].title, traces) for key, traces in shared.items()],
        len(requests),
        request_kinds(requests, _MOST_ROWS),
        stored.occurrences(cursor, issue, keys[:examples]),
        kinds.get((issue.score or "", issue.fault)),
    )


def _telling(features: list[Feature], issue: Issue, healthy: int) -> list[Feature]:
    """Those that chance does not explain, and that the issue's title does not already say."""
    erring = {it.value: it.traces for it in features if it.dimension == "tool_error"}

    def excess(it: Feature) -> float:
        return it.traces / issue.traces - it.healthy / healthy

    def is_telling(it: Feature) -> bool:
        is_subject = f"{issue.subject}.".startswith(f"{it.value}.")
        if it.dimension == "tool" and (is_subject or erring.get(it.value) == it.traces):
            return False
        if it.dimension == "tool_error" and is_subject and issue.score is None:
            return False
        is_sure = wilson(it.traces, issue.traces)[0] > wilson(it.healthy, healthy)[1]
        return is_sure and excess(it) >= _LEAST_EXCESS

    return sorted(filter(is_telling, features), key=lambda it: (-excess(it), it))[:_MOST_ROWS]
