"""False alerts and delays of the collector's monitors, on seeded traffic at one trace a second."""

import argparse
import random
from statistics import median

from spanscore.monitors.detector import DAY
from spanscore.monitors.measures import measure_of
from spanscore.monitors.monitor import Identity
from spanscore.monitors.settings import MonitorSettings
from spanscore.monitors.trend import Trend
from spanscore.storage.monitoring.feed import Result

WEEK = 7 * DAY
FLOOR = {"score": "function_choice", "window": "15m", "min_pass_rate": 0.9}
BASELINE = {"score": "function_choice", "window": "15m"}


def result(second, passed, status="scored"):
    """That of the trace which ends at `second`."""
    end = int(second * 1e9)
    verdict = (passed, float(passed)) if status == "scored" else (None, None)
    trace = ("shop", end, end, end - 10**9, end)
    return Result(str(second), "function_choice", "1", status, *verdict, 0, *trace, False, False)


class Simulation:
    """A `[[monitor]]` that is fed and checked each second, as a collector does it."""

    def __init__(self, table, rng):
        self.table, self.rng, self.now, self.is_firing = table, rng, 0, False
        measure = measure_of(MonitorSettings(**table))
        self.monitor = Trend(Identity("key", "name", measure.metric), measure)

    def check(self, results):
        """Says whether an alert was raised or resolved."""
        self.monitor.take(results, self.now)
        news = (self.monitor.recovery if self.is_firing else self.monitor.breach)(self.now)
        self.is_firing ^= news is not None
        return news is not None

    def until_news(self, pass_rate, most):
        """How many traces it took; None if `most` were not enough."""
        for count in range(1, most + 1):
            self.now += 1
            if self.check([result(self.now, self.rng.random() < pass_rate)]):
                return count
        return None

    def alerts(self, pass_rate, traces):
        raised, end = 0, self.now + traces
        while self.until_news(pass_rate, end - self.now):
            raised += self.is_firing
        return raised

    def restarted(self):
        twin = Simulation(self.table, self.rng)
        twin.now, twin.is_firing = self.now, self.is_firing
        twin.monitor.restore(self.monitor.state(), [], self.now)
        return twin


def after(table, rng, history, trials):
    """Simulations that have seen `history` healthy traces, and have not alerted."""
    made = 0
    while made < trials:
        simulation = Simulation(table, rng)
        if simulation.until_news(0.95, history):
            continue
        # A long history is slow to make, so it serves many trials, with new traces for each.
        for _ in range(min(trials - made, 1 + history // 100)):
            trial = simulation.restarted()
            if history < 500 or not trial.until_news(0.95, 50):
                made += 1
                yield trial


def delays(table, rng, history, pass_rate, trials, most=1000):
    found = (each.until_news(pass_rate, most) for each in after(table, rng, history, trials))
    return sorted(delay or float("inf") for delay in found)


def incident(simulation):
    """An hour at 70%, then 95% again: the alerts, and the traces until the recovery."""
    return simulation.alerts(0.7, 3600), simulation.until_news(0.95, DAY)


def report(table, rng, weeks, trials, long_history):
    # Each week starts with nothing learnt, which is when false alerts are likeliest.
    spells = [WEEK] * int(weeks) + [int(weeks % 1 * WEEK)]
    raised = sum(Simulation(table, rng).alerts(0.95, spell) for spell in spells)
    print(f"  False alerts: {raised} in {weeks:g} weeks (target: under 1 a week)")
    for history in (0, 100, 900, long_history)[table is BASELINE :]:
        took = delays(table, rng, history, 0.7, trials)
        caught = sum(delay <= 100 for delay in took) / len(took)
        print(
            f"  A fall to 70% after {history:,} traces: median {median(took):.0f} traces, "
            f"{caught:.1%} within 100 (target: within 100)"
        )
    for pass_rate in (0, 0.85):
        took = delays(table, rng, 3600, pass_rate, max(1, trials // 20), DAY)
        print(f"  A fall to {pass_rate:.0%} after an hour: median {median(took):,.0f} traces")
    ends = [incident(each) for each in after(table, rng, 3600, max(1, trials // 20))]
    print(
        f"  {len(ends)} hours at 70%: {sum(alerts for alerts, _ in ends)} alerts (target: one "
        f"each), recovered after a median of {median(took for _, took in ends):.0f} traces"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=float, default=1)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    size = (0.1, 40, 3600) if given.quick else (given.weeks, given.trials, DAY)
    for name, table in {"a 90% floor": FLOOR, "its baseline": BASELINE}.items():
        print(f"A steady 95% against {name}", flush=True)
        report(table, random.Random(given.seed), *size)


if __name__ == "__main__":
    main()
