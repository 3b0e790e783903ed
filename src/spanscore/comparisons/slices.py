"""Two releases, environments or models of live traffic, side by side."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from duckdb import DuckDBPyConnection as Cursor

from spanscore.comparisons import unpaired
from spanscore.comparisons.significance import LEVEL
from spanscore.storage.scoring import older_traces
from spanscore.storage.slices import groups, sides
from spanscore.storage.slices.sides import SCORE, TOOL_ERRORS, Compared, Key, Sides
from spanscore.storage.trace_filter import TraceFilter
from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError
from spanscore.util.plurals import counted

Verdict = Literal["worse", "better", "no evidence of a change", "not comparable"]

_RATES = (SCORE, TOOL_ERRORS, sides.ERRORS)
_TITLES = {
    TOOL_ERRORS: "tool errors",
    sides.ERRORS: "traces that ended in an error",
    sides.LATENCY: "mean latency",
    sides.TOKEN_COUNT: "mean tokens",
    sides.COST: "mean cost",
}
_ATTRIBUTES = {
    "release": "service.version",
    "environment": "deployment.environment.name",
    "model": "the model's name",
}
# With enough traces, any difference in an amount is significant.
_LEAST_CHANGE = 0.1
# A tool's figure is not tested with fewer bad traces than this, which could show nothing.
_LEAST_BAD = 5
# A tool that nearly every trace calls is near every failure, and explains none by that.
_MOST_SHARE = 0.8
# A tool's errors come before the failures that they cause, which are about as many.
_HEAD_START = 1.25


@dataclass
class Figure:
    """One thing that was compared. Pairs are before and after."""

    # "score" is a pass rate. "tool_errors" and "errors" are shares of traces. "latency" (in
    # milliseconds), "tokens" and "cost" (in US dollars) are means.
    metric: str
    # With a tool, the figure is of the traces that called it, and latency is of its calls.
    tool: str | None
    score: str | None
    version: str | None
    title: str
    traces: tuple[int, int]
    values: tuple[float | None, float | None]
    # The 95% interval of the change, for this figure alone.
    interval: tuple[float, float] | None = None
    # After Holm's adjustment for all the figures that were tested.
    p_value: float | None = None
    verdict: Verdict = "not comparable"
    # Of a rate: how many more traces were bad after, than would have been at the rate before.
    extra_bad: float = 0
    # Of a score: the traces with a weak verdict, and those with none.
    uncertain: tuple[int, int] = (0, 0)
    skipped: tuple[int, int] = (0, 0)
    failed: tuple[int, int] = (0, 0)

    @property
    def is_rate(self) -> bool:
        return self.metric in _RATES

    @property
    def has_changed(self) -> bool:
        return self.verdict in ("worse", "better")


@dataclass
class SliceComparison:
    by: Compared
    before: str
    after: str
    traces: tuple[int, int]
    # What got worse, with what accounts for most of it first; then what got better; then the
    # rest. A single tool's figure is here only if it changed.
    figures: list[Figure]
    # How many figures were tested, those that are not listed included.
    tested: int
    # What is left out, and what weakens the comparison.
    notes: list[str] = field(default_factory=list)

    @property
    def regressions(self) -> list[Figure]:
        """Latency, tokens and cost are often traded for quality, so they do not count."""
        return [figure for figure in self.figures if figure.verdict == "worse" and figure.is_rate]


def compare_slices(
    cursor: Cursor, selection: TraceFilter, by: Compared, before: str, after: str
) -> SliceComparison:
    """Of the chosen traces. Raises `InputError` if a side has none. Call it in a transaction."""
    if before == after:
        raise InputError(f"Name two different {by}s to compare.")
    found = sides.read(cursor, selection, by, before, after)
    older = older_traces.count(cursor)
    unread = (
        f"{counted(older, 'trace')} from an earlier spanscore cannot be compared until "
        "`spanscore serve` has filled in their columns."
    )
    for value, traces in zip((before, after), found.traces, strict=True):
        if not traces:
            why = _why_empty(value, by, groups.values(cursor, selection, by, 20), found.in_both)
            raise InputError(f"{why} {unread}" if older else why)
    figures = [*_of_scores(found), *_of_traffic(found)]
    tested = [(f, f.p_value) for f in figures if f.p_value is not None]
    for (figure, _), p_value in zip(tested, unpaired.holm([p for _, p in tested]), strict=True):
        figure.p_value, figure.verdict = p_value, _verdict(figure, p_value)
    notes = [*_notes(found, figures, before, after), *([unread] if older else [])]
    was, now = found.traces
    return SliceComparison(by, before, after, (was, now), _ordered(figures), len(tested), notes)


def _why_empty(value: str, by: str, known: list[str], in_both: int) -> str:
    if in_both:
        return f"Every trace that used {value!r} also used the other model."
    hint = suggestion(value, known) if known else f"Send {_ATTRIBUTES[by]} with your spans."
    return f"No chosen trace has the {by} {value!r}. {hint}"


def _of_scores(found: Sides) -> Iterator[Figure]:
    """Verdicts of different versions are not compared, so each score's best shared one is taken."""

    def decided(counts: Counter[str]) -> int:
        return counts["passed"] + counts["not_passed"]

    whole = {
        series.name: series
        for series in sorted(
            found.scores.get(None, []),
            key=lambda it: sorted(decided(it.buckets.get(side, Counter())) for side in (0, 1)),
        )
    }
    for tool, each in found.scores.items():
        for series in each:
            key, everywhere = Key(SCORE, tool, series.name, series.version), whole[series.name]
            tells = series.total["not_passed"] >= _LEAST_BAD and (
                key in found.named
                or decided(series.total) <= _MOST_SHARE * decided(everywhere.total)
            )
            if series.version == everywhere.version and (tool is None or tells):
                was, now = (series.buckets.get(side, Counter()) for side in (0, 1))
                counts = (was["passed"], decided(was)), (now["passed"], decided(now))
                figure = _rate(key, *counts, found)
                figure.uncertain, figure.skipped, figure.failed = (
                    (was[kind], now[kind]) for kind in ("uncertain", "skipped", "failed")
                )
                yield figure


def _of_traffic(found: Sides) -> Iterator[Figure]:
    for key, moments in found.figures.items():
        was, now = (moments.get(side, sides.Moments(0, 0, 0)) for side in (0, 1))
        if key.metric not in _RATES:
            values = (was.mean if was.traces else None), (now.mean if now.traces else None)
            p_value, interval = unpaired.of_means(was, now)
            yield Figure(*key, _title(key), (was.traces, now.traces), values, interval, p_value)
            continue
        before, after = ((round(it.mean * it.traces), it.traces) for it in (was, now))
        if key.tool is None or before[0] + after[0] >= _LEAST_BAD:
            yield _rate(key, before, after, found)


def _rate(key: Key, before: tuple[int, int], after: tuple[int, int], found: Sides) -> Figure:
    was, now = (hits / traces if traces else None for hits, traces in (before, after))
    figure = Figure(*key, _title(key), (before[1], after[1]), (was, now))
    if was is not None and now is not None:
        effect = found.design_effects.get(key, 1)
        figure.p_value, figure.interval = unpaired.of_rates(
            *((hits / effect, traces / effect) for hits, traces in (before, after))
        )
        figure.extra_bad = (was - now if key.metric == SCORE else now - was) * after[1]
    return figure


def _title(key: Key) -> str:
    if key.tool and key.metric == TOOL_ERRORS:
        return f"{key.tool}: errors"
    what = f"{key.score} pass rate" if key.score else _TITLES[key.metric]
    return f"{key.tool}: {what}" if key.tool else what


def _verdict(figure: Figure, p_value: float) -> Verdict:
    was, now = (value or 0 for value in figure.values)
    if p_value >= LEVEL or not (figure.is_rate or abs(now - was) >= _LEAST_CHANGE * was):
        return "no evidence of a change"
    return "better" if (now > was) == (figure.metric == SCORE) else "worse"


def _ordered(figures: list[Figure]) -> list[Figure]:
    """A tool's figure goes before the whole one, if it makes up half of that one's change."""
    wholes = {(f.metric, f.score): f for f in figures if f.tool is None}

    def size(figure: Figure) -> float:
        was, now = (value or 0 for value in figure.values)
        if figure.is_rate:
            return abs(figure.extra_bad) * (_HEAD_START if figure.metric == TOOL_ERRORS else 1)
        return abs(now - was) * figure.traces[1]

    def place(figure: Figure) -> tuple[object, ...]:
        if not figure.has_changed:
            return 2, figure.p_value is None, not figure.is_rate, figure.title
        whole = wholes.get((figure.metric, figure.score), figure)
        leads = figure.tool and whole.verdict == figure.verdict and size(figure) >= size(whole) / 2
        beside = whole if leads else figure
        kind = "" if figure.is_rate else figure.metric
        order = -size(beside), beside.title, figure is beside, -size(figure), figure.title
        return figure.verdict == "better", kind, *order

    return sorted((f for f in figures if f.tool is None or f.has_changed), key=place)


def _notes(found: Sides, figures: list[Figure], before: str, after: str) -> Iterator[str]:
    if found.in_both:
        yield f"Left out: {counted(found.in_both, 'trace')} that used both models."
    if len(found.services) > 1:
        yield f"The traces are of several services: {', '.join(found.services)}."
    for value, waiting in zip((before, after), found.waiting, strict=True):
        if waiting:
            yield f"Still waiting for a score: {counted(waiting, 'trace')} of {value}."
    compared = {(figure.score, figure.version) for figure in figures}
    if others := {
        s.name for s in found.scores.get(None, []) if (s.name, s.version) not in compared
    }:
        yield (
            f"Left out: verdicts from other versions of {', '.join(sorted(others))}. "
            "`spanscore score` scores those traces with the current ones."
        )
