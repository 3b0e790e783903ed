"""A monitor that is fed seeded results, one trace a second."""

from spanscore.config.monitors import MonitorSettings
from spanscore.monitors.detector import DAY
from spanscore.monitors.measures import measure_of
from spanscore.monitors.monitor import Identity
from spanscore.monitors.trend import Trend
from spanscore.storage.monitors.feed import MonitoredResult

FLOOR = {"score": "function_choice", "window": "15m", "min_pass_rate": 0.9}

BASELINE = {"score": "function_choice", "window": "15m"}


def result(second, passed, status="scored"):
    """That of the trace which ends at `second`."""
    end = int(second * 1e9)
    verdict = (passed, float(passed)) if status == "scored" else (None, None)
    trace = ("shop", end, end, end - 10**9, end)
    return MonitoredResult(
        str(second), "function_choice", "1", status, *verdict, 0, *trace, False, False
    )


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
