"""Live traffic by release, model, user and the like, and two of those side by side."""

from typing import get_args

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.comparisons import slice_text
from spanscore.comparisons.slices import Figure, compare_slices
from spanscore.dashboard import slices
from spanscore.dashboard.filters import OF_SLICES, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.rates import score_columns
from spanscore.storage.slices import groups, sides
from spanscore.storage.trace_filter import ANY_TOOL, TraceFilter
from spanscore.util.errors import InputError

_COMPARED = get_args(sides.Compared)
# Where the traces behind a figure are: the filters, or else the order, of their list.
_TRACES_BEHIND = {
    sides.SCORE: {"verdict": "not_passed"},
    sides.TOOL_ERRORS: {"tool_error": ANY_TOOL},
    sides.ERRORS: {"status": "error"},
    sides.LATENCY: {"order": "slowest"},
}


def show(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, (*OF_SLICES, "by", "sort"))
    by: groups.Dimension = filters.value("by") or "release"
    order: groups.Order = filters.value("sort") or ("first_seen" if by == "release" else "traces")
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        found, total = groups.groups(cursor, filters.selection(), by, order)
        releases = groups.releases(cursor, filters.selection()) if by == "release" else []
        context = slices.controls(cursor, filters)
    return visit.render(
        "breakdown.html",
        **context,
        by=by,
        order=order,
        groups=found,
        total=total,
        columns=score_columns(group.scores for group in found),
        can_compare=by in _COMPARED and sum(bool(group.value) for group in found) > 1,
        releases=releases,
    )


def compare(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, (*OF_SLICES, "by", "before", "after"))
    by: sides.Compared = filters.value("by") or "release"
    if by not in _COMPARED:
        raise InputError(f"by: {by!r} is not one of {', '.join(_COMPARED)}.")
    filters = filters.changed(**{"by": by, by: None})
    selection, comparison, problem = filters.selection(), None, None
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        offered = groups.values(cursor, selection, by)
        before, after = filters.value("before"), filters.value("after")
        if not (before and after):
            before, after = _usual_pair(cursor, selection, by, offered)
        try:
            if before and after:
                comparison = compare_slices(cursor, selection, by, before, after)
        except InputError as error:
            problem = str(error)
        context = slices.controls(cursor, filters.changed(before=before, after=after))

    def traces_behind(figure: Figure, value: str) -> str:
        narrowed = _TRACES_BEHIND.get(figure.metric, {"order": "costliest"})
        about = {"tool": figure.tool, "score": figure.score, "version": figure.version, by: value}
        return filters.only().link("/traces", **narrowed, **{k: v for k, v in about.items() if v})

    return visit.render(
        "compare.html",
        **context,
        by=by,
        offered=offered,
        comparison=comparison,
        problem=problem,
        text=slice_text,
        traces_behind=traces_behind,
    )


def _usual_pair(
    cursor: Cursor, selection: TraceFilter, by: sides.Compared, offered: list[str]
) -> tuple[str | None, str | None]:
    """The latest release and the one before it in its service, or else the two commonest values."""
    for release in reversed(groups.releases(cursor, selection) if by == "release" else []):
        if release.previous in offered and release.version in offered:
            return release.previous, release.version
    return (offered[0], offered[1]) if len(offered) > 1 else (None, None)
