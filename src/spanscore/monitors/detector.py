"""Decides when a stream of losses has risen past what is healthy, and when it is back.

A loss is a number from zero up: 1 for a trace that did not pass, its cost, its duration. Each of
several CUSUMs adds log(1 + stake * (loss / healthy - 1)) for every trace. That factor averages at
most 1 while the mean loss is healthy, whatever its distribution, so the sum may be looked at after
every trace: it reaches a height h less than once in e^h traces. For pass or fail, it is the
likelihood ratio for a pass rate that has fallen by the share `stake`.
"""

import math
from dataclasses import dataclass, field
from typing import Self

DAY = 86_400

# The fall from 95% to 70%. Smaller stakes find slight falls, and larger ones find outages.
_MAIN_STAKE = 0.26
_LIMIT_STAKES = (0.005, 0.02, 0.08, _MAIN_STAKE, 0.6, 0.95)
# A slight drift from a baseline is no incident.
_BASELINE_STAKES = _LIMIT_STAKES[2:]
_SIDE_STAKE_HANDICAP = 2
# No one trace may count for more than this.
_LARGEST_FACTOR = 20
# A few traces whose mean is this many times the usual would spoil the baseline.
_FREAK = 10
_FEWEST_TO_FIRE = 8
_FEWEST_TO_RECOVER = 20
_PLENTY_TO_RECOVER = 100
_LESSON_TRACES = 16
# However old they are, the baseline keeps this many traces' weight.
_LASTING_TRACES = 1000


@dataclass(slots=True)
class Tally:
    count: float = 0
    total: float = 0
    squares: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.count if self.count else 0

    @property
    def variance(self) -> float:
        return max(0, self.squares / self.count - self.mean**2) if self.count else 0

    def add(self, loss: float) -> None:
        self.count += 1
        self.total += loss
        self.squares += loss * loss

    def plus(self, other: Self, weight: float = 1) -> "Tally":
        return Tally(
            self.count + other.count * weight,
            self.total + other.total * weight,
            self.squares + other.squares * weight,
        )

    def highest_mean(self, z: float, scale: float) -> float:
        """The last term allows for losses of size `scale` that are too rare to have been seen."""
        return self.mean + z * math.sqrt(self.variance / self.count) + z * z * scale / self.count


@dataclass(frozen=True, slots=True)
class Norm:
    """What counts as healthy: a mean loss of at most `limit`, or else the baseline's."""

    limit: float | None
    window: float
    baseline_seconds: float = DAY
    # Every loss is 0 or 1.
    binary: bool = True
    # The largest loss, if there is one.
    scale: float | None = 1


@dataclass(slots=True)
class Incident:
    # The traces that it took to show the fall.
    shown_by: float
    losses: Tally
    # The latest traces, for as long as their mean has been healthy. They are not in `losses`.
    respite: Tally = field(default_factory=Tally)
    respite_since: float = 0


@dataclass(slots=True)
class Detector:
    norm: Norm
    baseline: Tally = field(default_factory=Tally)
    incident: Incident | None = None
    # Traces join the baseline only when no suspicion rests on them.
    held: Tally = field(default_factory=Tally)
    # By stake: a sum above zero, and `held` as it stood when the sum began to rise.
    sums: dict[float, tuple[float, Tally]] = field(default_factory=dict)
    # About the last day's count of traces.
    volume: float = 0
    seen_at: float = 0
    learnt_at: float = 0
    # Each stake with the mean loss that it bets against. Empty until there is a norm to go by.
    bets: list[tuple[float, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._place_bets()

    @property
    def healthy(self) -> float:
        """The mean loss at or under which an incident is over."""
        if self.norm.limit is not None:
            return self.norm.limit
        usual = self.bets[0][1]
        return usual + 0.02 * (1 - usual) if self.norm.binary else usual

    def observe(self, loss: float, at: float) -> None:
        if (gap := at - self.seen_at) > 0:
            if gap > self.norm.window and not self.incident:
                self._learn()
            self.volume, self.seen_at = self.volume * math.exp(-gap / DAY), at
        self.volume += 1
        if self.incident:
            self._follow(self.incident, loss)
            return
        sums = self.sums
        for stake, healthy in self.bets:
            if stake in sums or loss > healthy:
                height, before = sums.get(stake) or (0.0, Tally().plus(self.held))
                height += math.log(min(1 + stake * (loss / healthy - 1), _LARGEST_FACTOR))
                if height > 0:
                    sums[stake] = height, before
                else:
                    sums.pop(stake, None)
        self.held.add(loss)
        if not sums and self.held.count >= _LESSON_TRACES:
            self._learn()
        elif sums:
            self._judge()

    def recall(self, loss: float) -> bool:
        """A trace that is not live can fill a thin baseline. Says whether it did."""
        if self.norm.limit is not None or self.incident or self.baseline.count >= _LASTING_TRACES:
            return False
        self.baseline.add(loss)
        self._place_bets()
        return True

    def is_over(self, now: float) -> bool:
        """The latest traces are healthy, and either clearly better or so for a whole window."""
        if not self.incident or self.incident.respite.count < _FEWEST_TO_RECOVER:
            return False
        bad, good = self.incident.losses, self.incident.respite
        has_lasted = now - self.incident.respite_since >= self.norm.window
        if has_lasted and good.count >= self.incident.shown_by:
            return True
        ceiling = good.highest_mean(1.7, self.norm.scale or good.mean)
        is_healthy = good.count >= _PLENTY_TO_RECOVER or ceiling <= self.healthy
        gain = max(0, bad.mean - good.mean)
        return is_healthy and good.count * gain**2 >= 2 * self._threshold() * bad.variance

    def rerun(self, losses: list[tuple[float, float]]) -> "Detector":
        """As it would be if these losses, each with its time, had come in place of the incident."""
        again = Detector(self.norm, Tally().plus(self.baseline), learnt_at=self.learnt_at)
        again.seen_at = min((at for _, at in losses), default=self.seen_at)
        again.volume = max(0, self.volume - len(losses))
        for loss, at in losses:
            again.observe(loss, at)
        return again

    def resume(self) -> None:
        self.incident = None

    def _threshold(self) -> float:
        """Rises with traffic, so that the false alerts in a week do not."""
        return math.log(max(3000, min(100 * self.volume, 250_000), 3 * self.volume))

    def _judge(self) -> None:
        threshold = self._threshold()
        for stake, (height, before) in self.sums.items():
            if height >= threshold + (0 if stake == _MAIN_STAKE else _SIDE_STAKE_HANDICAP):
                run = self.held.plus(before, -1)
                if run.count >= _FEWEST_TO_FIRE:
                    self.incident = Incident(run.count, run)
                    self.held, self.sums = Tally(), {}
                    return

    def _follow(self, incident: Incident, loss: float) -> None:
        if not incident.respite.count:
            incident.respite_since = self.seen_at
        incident.respite.add(loss)
        if incident.respite.mean > self.healthy:
            incident.losses, incident.respite = incident.losses.plus(incident.respite), Tally()

    def _learn(self) -> None:
        if not self.norm.scale and self.bets and self.held.mean > _FREAK * self.healthy:
            self.held = Tally()
        faded = math.exp((self.learnt_at - self.seen_at) / self.norm.baseline_seconds)
        kept = max(faded, min(1, _LASTING_TRACES / (self.baseline.count or 1)))
        self.baseline, self.learnt_at = self.held.plus(self.baseline, kept), self.seen_at
        self.held, self.sums = Tally(), {}
        self._place_bets()

    def _place_bets(self) -> None:
        norm, baseline = self.norm, self.baseline
        least = 1e-3 * norm.scale if norm.scale else 1e-12
        if norm.limit is not None:
            main = self._usual_within(norm.limit) if norm.binary else norm.limit
            self.bets = [
                (stake, max(least, main if stake == _MAIN_STAKE else norm.limit))
                for stake in _LIMIT_STAKES
            ]
        elif baseline.count >= _LESSON_TRACES:
            # Amounts drift with the mix of questions, so they are given room.
            room = 0 if norm.binary else max(0.25 * baseline.mean, 0.02 * (norm.scale or 0))
            scale = norm.scale or baseline.mean
            self.bets = [
                (stake, max(least, room + baseline.highest_mean(z, scale)))
                for stake in _BASELINE_STAKES
                for z in [0.9 if stake >= _MAIN_STAKE else 3]
            ]

    def _usual_within(self, limit: float) -> float:
        """A fall is seen sooner from the rate that an agent keeps than from its floor.

        The margin is small enough that a run of traces must still be under the floor to count.
        """
        best = limit - min(limit / 2, 0.05)
        if not self.baseline.count:
            return best
        doubt = math.sqrt(self.baseline.variance / self.baseline.count)
        return min(limit, max(best, self.baseline.mean - doubt))
