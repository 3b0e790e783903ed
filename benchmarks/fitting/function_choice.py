"""Fit the weights in evaluators/calls/fitness.py: python -m benchmarks.fitting.function_choice DATA

Prints the weights, and cross-validated figures. Rows that share a question, and the everyday
steps of one agent, stay in one fold; the threshold too is set on the training folds alone.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np

from benchmarks.agreement.figures import Row, figures, read_rows
from spanscore.evaluators.calls.conversation import read_conversation
from spanscore.evaluators.calls.fitness import Evidence, gather
from spanscore.evaluators.calls.request import Request
from support.routing_steps import case_of, everyday_rows

FOLDS = 5
FALSE_ALARMS = 0.045
RIDGE = 0.3
# The public rows have no terse tools, so the few everyday steps have to speak for all of them.
EVERYDAY_WEIGHT = 2.0

Weights = dict[str, float]


class Step:
    def __init__(self, row: Row, public: bool) -> None:
        case = case_of(row)
        calls, tools = case.tool_calls or [], case.tools or []
        request = Request(read_conversation(case.messages, case.input, None, None), tools)
        self.public, self.called, self.right = public, bool(calls), row["choice_correct"]
        self.group = row["id"].split("/")[0]
        self.offered = all(call.name in request.tools for call in calls)
        self.evidence = gather(request, calls, reply=case.output or "") if self.offered else []

    def odds(self, weights: dict[bool, Weights]) -> float:
        if not self.offered:
            return 20.0
        return max((odds(found, weights[self.called]) for found in self.evidence), default=-20.0)


def odds(evidence: Evidence, weights: Weights) -> float:
    return weights["bias"] + sum(weights[n] * s.strength for n, s in evidence.signals.items())


def regress(steps: list[Step]) -> Weights:
    """Logistic regression by Newton's method, on each signal's strongest value in the step."""
    names = list(steps[0].evidence[0].signals)
    x = np.array(
        [[1, *(max(e.signals[n].strength for e in s.evidence) for n in names)] for s in steps]
    )
    wrong = np.array([not step.right for step in steps])
    counts = np.array([1 if step.public else EVERYDAY_WEIGHT for step in steps])
    weights, ridge = np.zeros(x.shape[1]), np.diag([0, *[RIDGE] * len(names)])
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * counts * p * (1 - p)) @ x + ridge
        weights += np.linalg.solve(curvature, x.T @ (counts * (wrong - p)) - ridge @ weights)
    return dict(zip(["bias", *names], weights.tolist(), strict=True))


def fit(steps: list[Step]) -> dict[bool, Weights]:
    weights = {
        called: regress([step for step in steps if step.evidence and step.called == called])
        for called in (True, False)
    }
    healthy = [step.odds(weights) for step in steps if step.public and step.right]
    threshold = float(np.quantile(healthy, 1 - FALSE_ALARMS))
    for part in weights.values():
        part["bias"] -= threshold
    return weights


def cross_validate(steps: list[Step], seed: int) -> list[float]:
    folds = [zlib.crc32(f"{seed}{step.group}".encode()) % FOLDS for step in steps]
    fitted = [
        fit([step for step, fold in zip(steps, folds, strict=True) if fold != held_out])
        for held_out in range(FOLDS)
    ]
    return [step.odds(fitted[fold]) for step, fold in zip(steps, folds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tool_calls.jsonl")
    steps = [Step(row, True) for row in read_rows(parser.parse_args().data, "tool_calls")]
    steps += [Step(row, False) for row in everyday_rows()]
    weights = fit(steps)
    for name, called in (("CALL_WEIGHTS", True), ("SILENCE_WEIGHTS", False)):
        print(name, "=", {signal: round(w, 2) for signal, w in weights[called].items()})
    held_out = [
        pair for seed in range(5) for pair in zip(steps, cross_validate(steps, seed), strict=True)
    ]
    for name, public in (("public", True), ("everyday", False)):
        picked = [(step.right, (-z, z <= 0)) for step, z in held_out if step.public == public]
        measured = figures(*zip(*picked, strict=True))
        print(f"{name}, cross-validated:", *(f"{k} {v:.3f}" for k, v in measured.items()))


if __name__ == "__main__":
    main()
