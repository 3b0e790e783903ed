"""False alerts and delays of the collector's monitors, on seeded traffic at one trace a second."""

import argparse
import random
from statistics import median

from spanscore.monitors.detector import DAY
from support.monitor_simulation import BASELINE, FLOOR, Simulation, after, delays, incident

WEEK = 7 * DAY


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
