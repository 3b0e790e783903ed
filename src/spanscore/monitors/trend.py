"""A monitor on a rate or a mean."""

import math
from collections import Counter, deque
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from pydantic import TypeAdapter

from spanscore.monitors.detector import DAY, Detector, Incident
from spanscore.monitors.measures import Measure
from spanscore.monitors.monitor import Breach, Identity, Monitor, is_live
from spanscore.monitors.sample_order import SampleOrder
from spanscore.storage.monitors.feed import MonitoredResult

_OPEN_TRACES = 1000
_EXPLAINED_TRACES = 500
_NEW_NORMAL_SECONDS = 7 * DAY
# A trace that came live stays so for this long while it waits for a model or the judge.
_LONGEST_WAIT_SECONDS = 3600
_MOST_AWAITED = 50_000


class _Point(NamedTuple):
    # Sorts in order of arrival.
    revision: int
    at: float
    trace_id: str
    loss: float
    result: MonitoredResult


@dataclass
class _State:
    detector: Detector
    settled_through: int
    fired_at: float


_STATE = TypeAdapter(_State)


class Trend(Monitor):
    """The latest traces stay open to correction, and the detector is run over them again if a
    result changes or comes late. It thus sees traces in order of arrival, not of scoring."""

    def __init__(
        self, identity: Identity, measure: Measure, blinder: Monitor | None = None
    ) -> None:
        """No recovery is announced while `blinder` has an alert open."""
        super().__init__(identity)
        self.measure, self._blinder = measure, blinder
        self._settled, self._current = Detector(measure.norm), Detector(measure.norm)
        self._settled_through, self._fired_at = 0, 0.0
        self._sample_order = SampleOrder()
        self._awaited: set[str] = set()
        self._open: dict[str, _Point] = {}
        # Open points that were dismissed, in case that is undone.
        self._dismissed: dict[str, _Point] = {}
        self._earlier: deque[_Point] = deque(maxlen=_EXPLAINED_TRACES)
        self._unmeasured: deque[MonitoredResult] = deque(maxlen=_OPEN_TRACES)

    def take(self, results: list[MonitoredResult], now: float) -> None:
        norm, needs_replay = self.measure.norm, False
        last = next(reversed(self._open.values()), None)
        for result, is_news in self._admitted(results, now):
            point, known = self._point(result, now), self._open.get(result.trace_id)
            if not is_news:
                if point and not result.is_repeat and point.at >= now - norm.baseline_seconds:
                    needs_replay |= self._settled.recall(point.loss)
            elif known:
                if point is None or point.loss != known.loss:
                    needs_replay = True
                    del self._open[result.trace_id]
                    if point:
                        self._open[result.trace_id] = known._replace(loss=point.loss, result=result)
            elif result.is_repeat:
                continue
            elif point is None:
                self._unmeasured.append(result)
            elif point.revision >= self._settled_through:
                self._open[result.trace_id] = point
                needs_replay = needs_replay or (last is not None and point[:2] < last[:2])
                if not needs_replay:
                    self._current.observe(point.loss, point.at)
                    last = point
        if needs_replay:
            self._replay()

    def revise(self, dismissed: Mapping[str, bool]) -> None:
        if self.measure.best is None:
            return
        incident, seen = self._current.incident, [*self._earlier, *self._open.values()]
        points = self._open | self._dismissed
        gone = {t for t in points if dismissed.get(t, t in self._dismissed)}
        self._dismissed = {
            t: points[t] for t in gone if points[t].revision >= self._settled_through
        }
        self._open = {t: p for t, p in points.items() if t not in gone}
        kept = [point for point in self._earlier if not dismissed.get(point.trace_id)]
        self._earlier = deque(kept, _EXPLAINED_TRACES)
        self._replay()
        if incident:
            self._reconsider(int(incident.losses.count + incident.respite.count), seen, dismissed)

    def _reconsider(self, traces: int, seen: list[_Point], dismissed: Mapping[str, bool]) -> None:
        """Runs the incident's `traces` again without the dismissed, which may leave no incident."""
        rest = [(p.loss, p.at) for p in seen[-traces:] if not dismissed.get(p.trace_id)]
        # Of a long incident only the end is known, which may be too short to show it.
        is_healthy = sum(loss for loss, _ in rest) <= self._current.healthy * len(rest)
        if len(rest) < len(seen[-traces:]) and (traces <= len(seen) or is_healthy):
            self._settle(keep=0)
            self._current = self._current.rerun(rest)
            self._settled = deepcopy(self._current)

    def breach(self, now: float) -> Breach | None:
        incident = self._current.incident
        if incident is None:
            self._settle(keep=_OPEN_TRACES)
            return None
        run = incident.losses.plus(incident.respite)
        if run.mean <= self._current.healthy and self._current.is_over(now):
            # A few bad traces in a row, which the rest of their batch has made up for.
            self._resume()
            return None
        breach = self._described(incident)
        self._fired_at = now
        self._settle(keep=0)
        return breach

    def recovery(self, now: float) -> str | None:
        measure, detector = self.measure, self._current
        if detector.incident is None:
            return "Closed, since the failures that raised it were dismissed."
        if self._blinder and self._blinder.alert_id:
            self._settle(keep=_OPEN_TRACES)
            return None
        # Time counts towards a recovery only while traces are being measured.
        is_blind = self._unmeasured and self._unmeasured[-1].end_ns / 1e9 > detector.seen_at
        if detector.is_over(detector.seen_at if is_blind else now):
            good = detector.incident.respite
            self._resume()
            figure = measure.show(measure.flipped(good.mean))
            weak = self._uncertain(list(self._earlier)[-max(1, int(good.count)) :])
            return (
                f"{measure.subject} has recovered: {figure} over the last {good.count:,.0f} "
                f"traces{_noted(weak)}."
            )
        if measure.norm.limit is None and now - self._fired_at > _NEW_NORMAL_SECONDS:
            self._current = Detector(measure.norm)
            self._resume()
            return "Closed after a week at the new level, from which a new baseline is learnt."
        self._settle(keep=_OPEN_TRACES)
        return None

    @property
    def seen_at(self) -> float:
        return self._current.seen_at

    def bad_traces(self) -> set[str]:
        """Among the latest."""
        healthy = self._healthy()
        return {p.trace_id for p in (*self._earlier, *self._open.values()) if p.loss > healthy}

    def excess_losses(self) -> dict[str, float]:
        """By how much each trace of the incident is over the norm, the oldest first."""
        if not (incident := self._current.incident):
            return {}
        traces, healthy = int(incident.losses.count + incident.respite.count), self._healthy()
        points = [*self._earlier, *self._open.values()][-traces:]
        return {point.trace_id: point.loss - healthy for point in points}

    def _healthy(self) -> float:
        """With no norm yet, as after a baseline was dropped, nothing is over it."""
        return self._current.healthy if self._current.bets else math.inf

    def state(self) -> bytes:
        return _STATE.dump_json(_State(self._current, self._settled_through, self._fired_at))

    def restore(self, state: bytes, taken: list[MonitoredResult], now: float) -> None:
        saved = _STATE.validate_json(state)
        self._current = replace(saved.detector, norm=self.measure.norm)
        self._settled = deepcopy(self._current)
        self._settled_through, self._fired_at = saved.settled_through, saved.fired_at
        points = (self._point(result, now) for result in self._sample_order.admit(taken))
        self._earlier.extend(filter(None, points))

    def _admitted(
        self, results: list[MonitoredResult], now: float
    ) -> list[tuple[MonitoredResult, bool]]:
        """Each with whether it may raise an alert, which slow scoring must not prevent."""
        window, sample_order, admitted = self.measure.norm.window, self._sample_order, []
        for result in sample_order.admit(results):
            life = max(window, _LONGEST_WAIT_SECONDS if result.trace_id in self._awaited else 0)
            self._awaited.discard(result.trace_id)
            admitted.append((result, is_live(result, life, now) and not result.is_backfill))
        self._awaited.update(
            r.trace_id
            for r in results
            if sample_order.holds(r.trace_id) and is_live(r, window, now)
        )
        if len(self._awaited) > _MOST_AWAITED:
            self._awaited = set(filter(sample_order.holds, self._awaited))
        return admitted

    def _point(self, result: MonitoredResult, now: float) -> _Point | None:
        if (loss := self.measure.loss(result)) is None:
            return None
        return _Point(result.revision, min(now, result.end_ns / 1e9), result.trace_id, loss, result)

    def _replay(self) -> None:
        self._open = {point.trace_id: point for point in sorted(self._open.values())}
        self._current = deepcopy(self._settled)
        for point in self._open.values():
            self._current.observe(point.loss, point.at)

    def _settle(self, keep: int) -> None:
        """Closes all but the latest `keep` traces to correction."""
        for trace_id in list(islice(self._open, max(0, len(self._open) - keep))):
            point = self._open.pop(trace_id)
            self._settled.observe(point.loss, point.at)
            self._settled_through = point.revision
            self._earlier.append(point)

    def _resume(self) -> None:
        self._settle(keep=0)
        self._current.resume()
        self._settled = deepcopy(self._current)

    def _uncertain(self, points: list[_Point]) -> int:
        is_of_verdicts = self.measure.best is not None
        return sum(point.result.uncertain for point in points) if is_of_verdicts else 0

    def _described(self, incident: Incident) -> Breach:
        measure, norm = self.measure, self.measure.norm
        run = incident.losses.plus(incident.respite)
        value = measure.flipped(run.mean)
        reference = measure.flipped(
            self._current.baseline.mean if norm.limit is None else norm.limit
        )
        moved, bound = ("rose", "limit") if measure.best is None else ("fell", "floor")
        bound = "baseline" if norm.limit is None else bound
        points = [*self._earlier, *self._open.values()]
        start = max(0, len(points) - min(int(run.count), _EXPLAINED_TRACES))
        before, during = points[max(0, start - _EXPLAINED_TRACES) : start], points[start:]
        healthy = self._current.healthy
        since = min((point.at for point in during), default=0)
        unmeasured = Counter(r.status for r in self._unmeasured if r.end_ns / 1e9 >= since)
        weak = self._uncertain(during)
        statement = (
            f"{measure.subject} {moved} to {measure.show(value)} over the last {run.count:,.0f} "
            f"traces{_noted(weak)}, against a {bound} of {measure.show(reference)}"
        )
        if unmeasured["skipped"] or unmeasured["failed"]:
            statement += (
                f" (not counting {unmeasured['skipped']:,} skipped and "
                f"{unmeasured['failed']:,} failed evaluations)"
            )
        return Breach(
            statement,
            {
                "value": round(value, 9),
                bound: round(reference, 9),
                "traces": int(run.count),
                "uncertain": weak,
                "skipped": unmeasured["skipped"],
                "failed": unmeasured["failed"],
            },
            [p.result for p in sorted(during, key=lambda p: (-p.loss, -p.at)) if p.loss > healthy],
            [p.result for p in before + during if p.loss <= healthy],
            measure.telling_status,
        )


def _noted(uncertain: int) -> str:
    return f" ({uncertain:,} uncertain)" if uncertain else ""
