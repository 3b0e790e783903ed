"""A model's verdict on a case, with the labelled cases that are most like it."""

import re

import numpy as np

from spanscore.evaluators.case import Case, Scope
from spanscore.evaluators.models import Models
from spanscore.evaluators.odds import log_odds
from spanscore.learning.evaluator import UNITS
from spanscore.learning.regression import chance
from spanscore.learning.traits import describe
from spanscore.learning.vectors import phrase_effects, sketch, vector_of
from spanscore.storage.learning import MARGIN, LearnedModel
from spanscore.traces.outcomes import Score

FAULT = "like_failed_cases"
_SIMILAR = 3
# In log odds: a margin under which a verdict is a close call, and an effect that is worth naming.
_CLOSE_CALL, _NOTABLE = 0.5, 0.25


async def verdict(case: Case, scope: Scope, model: LearnedModel, models: Models) -> Score:
    described = describe(case, scope)
    vector = await vector_of(described, models)
    effects = vector * np.frombuffer(model.weights, np.float32)
    own = model.cases.get((case.span.trace_id, case.span.span_id)) if case.span else None
    # Or the model would agree with its own labels, and the agreement page would flatter it.
    score = own.held_out if own else float(chance(effects.sum() + model.bias))
    passed, unit = score >= model.threshold, UNITS[scope]
    said = [
        f"The model gives this {unit} {score:.2g}, and passes from {model.threshold:g}."
        + " It is a labelled case, so its session was left out of the fit." * bool(own)
    ]
    against = sorted(each for each in phrase_effects(described, effects) if each[0] < -_NOTABLE)
    if against and not passed:
        # Of "200 or more" and "500 or more", only the weightier is named.
        named: dict[str, str] = {}
        for _, phrase in against:
            named.setdefault(re.sub(r"[\d,]+ or more", "", phrase), phrase)
        said.append(f"Most against it: {'; '.join(list(named.values())[:3])}.")
    # They are named and never quoted, since their traces may be deleted before this one.
    if others := [each for each in model.cases.values() if each is not own]:
        sketches = np.frombuffer(b"".join(each.sketch for each in others), np.float16)
        rows = sketches.reshape(len(others), -1)
        # Unlike `@`, this starts no threads.
        cosines = np.einsum("ij,j", rows, sketch(vector), dtype=np.float32)
        nearest = [others[at] for at in np.argsort(-cosines)[:_SIMILAR]]
        alike = (f"{'passed' if n.passed else 'failed'} in trace {n.trace_id}" for n in nearest)
        said.append(f"The most similar labelled {unit}s: {', '.join(alike)}.")
    margin = log_odds(score) - log_odds(model.threshold)
    calls = case.tool_calls if scope == "router" and not passed else None
    return Score(
        score,
        passed,
        " ".join(said),
        metrics={MARGIN: margin},
        # A low threshold lets through cases that are likelier to be faulty than not.
        uncertain=abs(margin) < _CLOSE_CALL or passed != (score >= 0.5),
        fault=FAULT,
        subject=calls[0].name if calls else None,
    )
