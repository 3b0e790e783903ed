"""False alerts and delays of the monitors' detector, on seeded traffic at one trace a second."""

import argparse
import copy
import random
from statistics import median

from spanscore.monitors.detector import DAY, Detector, Norm

WEEK = 7 * DAY
WINDOW = 900
NORMS = {"a 90% floor": Norm(1 - 0.9, WINDOW), "its baseline": Norm(None, WINDOW)}


def run(detector, rng, pass_rate, most, until=None):
    """Feeds traces until `until` holds, and returns how many that took; else None."""
    start = detector.seen_at
    for count in range(1, most + 1):
        detector.observe(rng.random() >= pass_rate, start + count)
        if until and until(detector):
            return count
    return None


def firing(detector):
    return detector.incident is not None


def over(detector):
    return detector.is_over(detector.seen_at)


def alerts(norm, rng, pass_rate, traces):
    detector, raised = Detector(norm), 0
    while run(detector, rng, pass_rate, traces - int(detector.seen_at), firing):
        raised += 1
        if run(detector, rng, pass_rate, traces - int(detector.seen_at), over):
            detector.resume()
    return raised


def after(norm, rng, history, trials):
    """Detectors that have seen `history` healthy traces, and have not alerted."""
    made = 0
    while made < trials:
        detector = Detector(norm)
        if run(detector, rng, 0.95, history, firing):
            continue
        # A long history is slow to make, so it serves many trials, with new traces for each.
        for _ in range(min(trials - made, 1 + history // 500)):
            trial = copy.deepcopy(detector)
            if history < 500 or not run(trial, rng, 0.95, 100, firing):
                made += 1
                yield trial


def delays(norm, rng, history, pass_rate, trials, most):
    found = (run(d, rng, pass_rate, most, firing) for d in after(norm, rng, history, trials))
    return sorted(delay or float("inf") for delay in found)


def incident(detector, rng):
    """An hour at 70%, then 95% again: the recoveries that came too soon, and the real one's delay."""
    early, end = 0, detector.seen_at + 3600
    while run(detector, rng, 0.7, int(end - detector.seen_at), over):
        early += 1
        detector.resume()
    return early, run(detector, rng, 0.95, DAY, over)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=10)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for name, norm in NORMS.items():
        rng = random.Random(given.seed)
        print(f"A steady 95% against {name}")
        # Each week starts with nothing learnt, which is when false alerts are likeliest.
        raised = sum(alerts(norm, rng, 0.95, WEEK) for _ in range(given.weeks))
        print(f"  False alerts: {raised} in {given.weeks} weeks (target: under 1 a week)")
        for history in (0, 100, WINDOW, DAY) if norm.limit else (100, WINDOW, DAY):
            took = delays(norm, rng, history, 0.7, given.trials, 1000)
            caught = sum(delay <= 100 for delay in took) / len(took)
            print(
                f"  A fall to 70% after {history:,} traces: median {median(took):.0f} traces, "
                f"{caught:.1%} within 100 (target: within 100)"
            )
        for pass_rate in (0, 0.85, 0.88):
            took = delays(norm, rng, 3600, pass_rate, given.trials // 20, DAY)
            print(f"  A fall to {pass_rate:.0%} after an hour: median {median(took):,.0f} traces")
        ends = [incident(d, rng) for d in after(norm, rng, 3600, given.trials // 10)]
        print(
            f"  {len(ends)} incidents of an hour at 70%: {sum(early for early, _ in ends)} early "
            f"recoveries; the real one after a median of {median(took for _, took in ends):.0f} "
            "traces"
        )


if __name__ == "__main__":
    main()
