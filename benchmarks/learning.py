"""A learned score, on the steps of other tasks: python -m benchmarks.learning DATA"""

import asyncio
import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.agreement.figures import read_rows
from spanscore.evaluators.models import Models
from spanscore.labels.training import cross_validated
from spanscore.learning.evaluator import FALSE_ALARMS
from spanscore.learning.examples import examples_in
from spanscore.learning.regression import chance, fit
from support.turns import replay

GROUPS = {("tau2", "airline"): "tau2 airline", ("bfcl", None): "BFCL"}
LABELS, SPLITS = (100, 300), 10


def examples_by_task(runs, models):
    found = defaultdict(list)
    for run in runs:
        labelled = []
        for trace in replay(run):
            trace.session_id = run["id"]
            steps = (span.span_id for span in trace.routers if span.span_id in run["steps"])
            labelled.append((trace, {step: run["steps"][step] == "good" for step in steps}))
        found[run["task"]] += asyncio.run(examples_in(labelled, "router", models))
    return found


def trial(by_task, labels, seed):
    """The AUC, the faults caught and the false alarms, on two fifths of the tasks."""
    draw, tasks = random.Random(seed), sorted(by_task)
    draw.shuffle(tasks)
    cut = len(tasks) * 3 // 5
    taught, tested = (
        [e for task in part for e in by_task[task]] for part in (tasks[:cut], tasks[cut:])
    )
    taught = draw.sample(taught, min(labels, len(taught)))
    fitted = fit(taught)
    threshold = cross_validated(taught, fitted.held_out, FALSE_ALARMS)["threshold"]
    rows = np.array([np.frombuffer(example.vector, np.float16) for example in tested])
    scores = chance(rows @ np.frombuffer(fitted.weights, np.float32) + fitted.bias)
    passed = np.array([example.passed for example in tested])
    good, bad = scores[passed], scores[~passed]
    return (good[:, None] > bad).mean(), (bad < threshold).mean(), (good < threshold).mean()


if __name__ == "__main__":
    for data in sys.argv[1:]:
        runs, models = read_rows(Path(data), "runs"), Models()
        for (source, domain), name in GROUPS.items():
            own = [r for r in runs if r["source"] == source and domain in (None, r["domain"])]
            by_task = examples_by_task(own, models)
            for labels in LABELS:
                auc, caught, alarms = np.mean([trial(by_task, labels, n) for n in range(SPLITS)], 0)
                rates = f"caught {caught:.0%}, false alarms {alarms:.1%}"
                print(f"{name}, {labels} labels: AUC {auc:.2f}, {rates}")
