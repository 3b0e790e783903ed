"""Offline runs: their list, one run's rows, and two runs side by side."""

from itertools import pairwise
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.collector.http_replies import Refusal
from spanscore.comparisons import Comparison, Row, Run, compare_runs, load_run
from spanscore.comparisons.runs import explanation_of
from spanscore.dashboard.filters import ROW_STATUSES, Filters
from spanscore.dashboard.formats import clip
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.pagination import Pagination
from spanscore.storage.dashboard import experiments
from spanscore.traces.outcomes import Failed, Outcome, Score
from spanscore.util.errors import InputError

_A_PAGE = 50
# In the order in which rows are shown.
_CHANGES = ("worse", "mixed", "new target", "better", "same")


class Beside(NamedTuple):
    before: Row
    after: Row
    change: str
    # The scores that changed their verdict.
    flipped: list[str]


def show_all(visit: PageRequest) -> Response:
    paging = Pagination(Filters.read(visit.query, ("page",)), _A_PAGE)
    with visit.collector.database.cursor() as cursor:
        found, total = experiments.latest(cursor, paging.offset, paging.size)
    return visit.render("experiments/index.html", runs=found, total=total, paging=paging)


def show_one(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, ("rows", "page"))
    with visit.collector.database.cursor() as cursor:
        run = _run(cursor, visit.path["run"])
        others = experiments.names(cursor)
    # A run is offered beside the one before it, and the oldest beside the one after it.
    earlier = dict(pairwise(others)).get(run.experiment_id)
    side = "after" if earlier else "before"
    neighbour = earlier or next((it for it in reversed(others) if it != run.experiment_id), None)
    others.pop(run.experiment_id, None)
    by_status: dict[str, list[Row]] = {status: [] for status in ROW_STATUSES}
    for row in run.rows:
        by_status[row.status].append(row)
    shown = [filters.value("rows")] if "rows" in filters.given else ROW_STATUSES
    return visit.render(
        "experiments/run.html",
        run=run,
        others=others,
        side=side,
        neighbour=neighbour,
        by_status=by_status,
        rows=[row for status in shown for row in by_status[status]],
        paging=Pagination(filters, _A_PAGE),
        verdict_of=_verdict,
        explanation_of=explanation_of,
    )


def compare(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, ("before", "after", "page"))
    if not {"before", "after"} <= filters.given.keys():
        raise InputError("Choose two runs to compare: one as before, and one as after.")
    with visit.collector.database.cursor() as cursor:
        before, after = (_run(cursor, filters.given[side]) for side in ("before", "after"))
    comparison = compare_runs(before, after)
    return visit.render(
        "experiments/comparison.html",
        comparison=comparison,
        changes=_CHANGES,
        rows=sorted(_side_by_side(comparison), key=lambda row: _CHANGES.index(row.change)),
        paging=Pagination(filters, _A_PAGE),
        verdict_of=_verdict,
        explanation_of=explanation_of,
    )


def _run(cursor: Cursor, reference: str) -> Run:
    if run := load_run(cursor, reference):
        return run
    raise Refusal(404, f"No run has the id or the name {clip(reference, 100)!r}.")


def _side_by_side(comparison: Comparison) -> list[Beside]:
    """Of a row's repeats, those are shown that show its first flip."""
    flips = {
        name: {flip.after.key: flip for flip in difference.flips}
        for name, difference in comparison.differences.items()
    }
    rows = []
    for pair in comparison.pairs:
        before, after = pair.before[0], pair.after[0]
        own = {name: found[after.key] for name, found in flips.items() if after.key in found}
        gains = {name: flip.improved for name, flip in own.items()}
        if own:
            before, after, _ = next(iter(own.values()))
        # A row that could be scored in one run only has changed too.
        for name in flips.keys() - own.keys():
            broke, breaks = (_is_lost(row, name) for row in (before, after))
            is_fixed = _verdict(after.outcomes[name]) == "passed" and not pair.has_new_target
            if broke != breaks and (breaks or is_fixed):
                gains[name] = broke
        kinds = {"better" if gain else "worse" for gain in gains.values()}
        kinds |= {"worse"} if pair.fell_silent else set()
        unchanged = "new target" if pair.has_new_target else "same"
        change = "mixed" if len(kinds) > 1 else next(iter(kinds), unchanged)
        rows.append(Beside(before, after, change, sorted(gains)))
    return rows


def _is_lost(row: Row, name: str) -> bool:
    outcome = row.outcomes[name]
    return isinstance(outcome, Failed) or (row.is_unanswered and not isinstance(outcome, Score))


def _verdict(outcome: Outcome) -> str:
    if isinstance(outcome, Score):
        return "passed" if outcome.passed else "not_passed"
    return "failed" if isinstance(outcome, Failed) else "skipped"
