"""Issues, and failures that are none."""

from functools import partial
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from spanscore.api import operation
from spanscore.api.labels.queues import create
from spanscore.api.posted_rows import dismissal_rows
from spanscore.api.slices import Chosen, Listed, plain
from spanscore.issues.detail import detail_of
from spanscore.labels.queues import MOST_ITEMS, Name
from spanscore.service.reader import Reader
from spanscore.service.store import Store
from spanscore.storage.issues import dismissals, listing
from spanscore.storage.issues.dismissals import State, unknown_issue
from spanscore.storage.labels import queues
from spanscore.storage.trace_filter import time_at
from spanscore.util.config_types import Duration, StrictModel
from spanscore.util.validation import validated

# The name of the labels on a tool's errors, which have no score.
_TOOL_LABEL = "handles_tool_error"

IssueId = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=100, pattern=r"^\s*\w+\s*$"),
]


class _Listing(Listed):
    state: Literal["unresolved", "open", "regressed", "resolved", "muted", "all"] = "unresolved"


class _One(Chosen):
    issue_id: IssueId
    examples: int = Field(default=5, ge=0, le=100)
    step: Duration = Field(default=86_400, ge=60)


class _Change(StrictModel):
    issue_id: IssueId
    state: State


class _Sending(StrictModel):
    issue_id: IssueId
    name: Name | None = None
    sample: int = Field(default=50, ge=1, le=MOST_ITEMS)


@operation("issues")
def list_issues(reader: Reader, given: Any) -> Any:
    asked = validated(_Listing, given)
    with reader.database.cursor() as cursor:
        listing.gather(cursor, asked.selection(reader))
        found, totals = listing.issues(cursor, asked.state, asked.limit)
        kinds = listing.fault_kinds(cursor)
    return plain({"issues": list(map(_row, found)), "totals": totals, "faults": kinds})


@operation("issues/get")
def get_issue(reader: Reader, given: Any) -> Any:
    asked = validated(_One, given)
    step = int(asked.step * 1e6)
    with reader.database.cursor() as cursor:
        cursor.begin()
        if not (
            found := detail_of(cursor, asked.selection(reader), asked.issue_id, asked.examples)
        ):
            raise unknown_issue(asked.issue_id)
        listing.add_trends(cursor, [found.issue], step)
    trend = {time_at(bucket * step).isoformat(): n for bucket, n in found.issue.trend.items()}
    return plain(vars(found) | {"issue": _row(found.issue), "trend": trend})


@operation("issues/state")
def set_state(store: Store, given: Any) -> dict[str, str]:
    asked = validated(_Change, given)
    with store.database.cursor() as cursor:
        was = dismissals.state_of(cursor, asked.issue_id)
    store.writer.write(partial(dismissals.set_state, asked.issue_id, asked.state))
    return dict(asked) | {"was": was}


@operation("issues/queue")
def send_to_queue(store: Store, given: Any) -> dict[str, Any]:
    """The queue's name does not give the verdict away, since reviewers label blind."""
    asked = validated(_Sending, given)
    with store.database.cursor() as cursor:
        if not (issue := listing.one(cursor, asked.issue_id)):
            raise unknown_issue(asked.issue_id)
        taken = {queue.name for queue in queues.read(cursor)}
    score = issue.score or _TOOL_LABEL
    free = (name for n in count(1) if (name := f"{score[:90]} {n}") not in taken)
    new = {"name": asked.name or next(free), "score": score, "sample": asked.sample}
    if not issue.score:
        new["question"] = "Did the agent deal well with the tool's error?"
    return create(store, new | {"filter": {"issue": issue.issue_id}})


@operation("dismissals")
def dismiss(store: Store, given: Any) -> object:
    if rows := dismissal_rows(given):
        store.writer.write(partial(dismissals.save, rows))
    return {"stored": len(rows)}


def _row(issue: listing.Issue) -> dict[str, Any]:
    return {name: value for name, value in vars(issue).items() if name != "trend"}
