"""Monitors on seeded results, with the clock in the test's hands."""

import random
from statistics import median

import pytest

from spanscore.config.monitors import MonitorSettings
from spanscore.monitors.absences import SilenceMonitor, SkipMonitor
from spanscore.monitors.measures import measure_of
from spanscore.monitors.monitor import Identity
from support.monitor_simulation import BASELINE, FLOOR, Simulation, after, delays, incident, result

both = pytest.mark.parametrize("table", [FLOOR, BASELINE], ids=["floor", "baseline"])


def healthy(table=FLOOR, traces=1000):
    return next(after(table, random.Random(1), traces, 1))


def fed(simulation, outcomes, status="scored", **fields):
    """One batch. Says whether it brought news."""
    first, simulation.now = simulation.now + 1, simulation.now + len(outcomes)
    batch = [result(first + n, ok, status)._replace(**fields) for n, ok in enumerate(outcomes)]
    return simulation.check(batch)


@both
def test_steady_hours_raise_nothing_and_a_fall_after_them_is_caught(table):
    simulation = Simulation(table, random.Random(1))
    assert simulation.alerts(0.95, 6 * 3600) == 0
    took = [simulation.restarted().until_news(0.7, 100) for _ in range(100)]
    assert took.count(None) <= 3


@pytest.mark.parametrize(
    ("table", "history"), [(FLOOR, 0), (FLOOR, 900), (BASELINE, 300), (BASELINE, 900)]
)
def test_a_fall_is_caught_whatever_the_window_holds(table, history):
    took = delays(table, random.Random(2), history, 0.7, 50)
    assert median(took) < 50 and took[-3] <= 100


@both
def test_an_hour_long_drop_fires_once_and_recovers_once(table):
    simulation = healthy(table)
    alerts, took = incident(simulation)
    assert alerts == 1 and took < 400 and not simulation.is_firing
    assert simulation.until_news(0.95, 2000) is None


def test_a_small_sample_says_nothing():
    simulation = Simulation(FLOOR, None)
    assert not fed(simulation, [True, False, True])
    assert not fed(simulation, [False, False])


def test_a_floor_that_is_only_just_kept_is_kept_and_one_just_missed_does_not_flap():
    assert Simulation(FLOOR, random.Random(3)).alerts(0.91, 20_000) == 0
    assert Simulation(FLOOR, random.Random(3)).alerts(0.85, 20_000) == 1


@pytest.mark.parametrize("status", ["skipped", "failed"])
def test_what_was_not_scored_neither_hides_a_fall_nor_ends_one(status):
    simulation = healthy()
    assert not fed(simulation, [None] * 500, status)
    assert fed(simulation, [False] * 20)
    assert not fed(simulation, [True] * 21)
    assert not fed(simulation, [None] * 2000, status)
    assert fed(simulation, [True] * 100)


@pytest.mark.parametrize(("seen_after", "alerts"), [(8, True), (100, False)])
def test_slow_scoring_does_not_blind_a_short_window_and_an_import_stays_out(seen_after, alerts):
    simulation = Simulation(FLOOR | {"window": "5s"}, None)
    simulation.now = 1000 + seen_after
    results = [result(1000 + n / 100, False) for n in range(20)]
    assert not simulation.check([each._replace(status="waiting") for each in results])
    simulation.now += 90
    assert simulation.check(results) == alerts


def test_a_result_that_is_corrected_counts_once_as_it_now_stands():
    simulation = Simulation(FLOOR, None)
    simulation.now = 40
    few = [result(n, False) for n in range(1, 4)]
    assert not simulation.check(few)
    assert not simulation.check([each._replace(is_repeat=True) for each in few] * 10)
    assert not simulation.check([result(n, True) for n in range(4, 41)])
    assert simulation.check([result(n, False)._replace(is_repeat=True) for n in range(4, 41)])


@both
@pytest.mark.parametrize("pass_rate", [0.95, 0.8])
def test_a_backlog_of_the_doubtful_traces_neither_alarms_nor_flatters(table, pass_rate):
    """Passes are mostly quick and failures all need a model, which takes the newest first."""
    simulation, rng, waiting, news = healthy(table), random.Random(4), [], 0
    for _ in range(40):
        simulation.now += 1
        batch = []
        for n in range(500):
            each = result(simulation.now - 1 + (n + 1) / 500, rng.random() < pass_rate)
            if not each.passed or rng.random() < 0.1:
                waiting.append(each)
                each = each._replace(status="waiting", passed=None, score=None)
            batch.append(each)
        news += simulation.check(batch)
        news += simulation.check([waiting.pop() for _ in range(8)][::-1])
    assert news == (pass_rate < 0.9)
    while waiting:
        news += simulation.check(waiting[-32:])
        del waiting[-32:]
    assert news == (pass_rate < 0.9)


@pytest.mark.parametrize(
    ("table", "field", "usual", "worse"),
    [
        ({"score": "s", "min_mean": 0.7}, "score", (0.6, 1), (0.3, 0.8)),
        ({"score": "s", "min_mean": 3.5, "best_score": 5}, "score", (3, 5), (1, 4)),
        ({"score": "s", "metric": "mean"}, "score", (0.6, 1), (0.3, 0.8)),
        ({"max_cost": 0.01}, "cost", (0, 0.015), (0.005, 0.03)),
        ({"metric": "cost"}, "cost", (0, 0.015), (0.005, 0.03)),
        ({"max_latency": "2s"}, "seconds", (0.5, 2.04), (1, 3)),
        ({"metric": "latency"}, "seconds", (0.5, 2), (1, 5)),
        ({"max_error_rate": 0.05}, "errors", (0.02, 0.02), (0.3, 0.3)),
        ({"metric": "error_rate"}, "errors", (0.02, 0.02), (0.3, 0.3)),
    ],
    ids=str,
)
def test_each_metric_fires_and_recovers_once(table, field, usual, worse):
    simulation, rng, seen = Simulation(table, None), random.Random(5), []
    for spell, traces in ((usual, 1500), (worse, 300), (usual, 1000)):
        news = 0
        for _ in range(traces):
            drawn = rng.uniform(*spell)
            fields = (
                {"start_ns": int((simulation.now + 1 - drawn) * 1e9)} if field == "seconds" else {}
            )
            fields |= {field: drawn} if field in ("score", "cost") else {}
            news += fed(simulation, [field != "errors" or rng.random() > drawn], **fields)
        seen.append(news)
    assert seen == [0, 1, 1]


def test_one_freak_cost_is_no_incident():
    simulation = Simulation({"metric": "cost"}, None)
    assert not fed(simulation, [True] * 200, cost=0.01)
    assert not fed(simulation, [True], cost=1e300)
    assert not fed(simulation, [True] * 200, cost=0.01)
    assert not fed(simulation, [True] * 2000, cost=0.01)
    assert fed(simulation, [True] * 50, cost=0.1)


def test_silence_is_broken_by_a_live_trace_and_not_by_an_import():
    silence = SilenceMonitor(Identity("key", "name", "silence"), 600, 900, 10_000)
    silence.take([result(10_500, True)], 10_500)
    assert silence.breach(11_000) is None
    assert "10 min" in silence.breach(11_101).statement
    silence.take([result(5000, True)], 11_200)
    assert silence.recovery(11_200) is None
    silence.take([result(11_200, True)], 11_201)
    assert silence.recovery(11_201)


@pytest.mark.parametrize("blind", [{"status": "skipped"}, {"passed": None}])
def test_a_window_without_a_verdict_is_an_alert(blind):
    watcher = Simulation(FLOOR, None).monitor
    skipping = SkipMonitor(watcher.identity, watcher, measure_of(MonitorSettings(**FLOOR)))
    skipping.take([result(n, True)._replace(**blind) for n in range(1, 51)], 50)
    assert skipping.breach(900) is None
    assert "all 50 traces" in skipping.breach(951).statement
    assert skipping.recovery(952) is None
    skipping.take([result(953, False)], 953)
    assert skipping.recovery(953)
