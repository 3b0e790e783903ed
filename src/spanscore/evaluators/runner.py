"""Calls an evaluator on a case, and turns whatever happens into an outcome."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, SupportsFloat

from spanscore.evaluators.case import FIELDS, STILL_RUNNING, Case
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

Evaluator = Callable[..., Any]

PASS_MARK = 0.5
FAULT_CODE = r"^[A-Za-z0-9_]{1,100}$"
_LONGEST_SUBJECT = 200
_EXCUSED = "The rule ignores the fault"
_BY_POSITION = ("output", "target")


class ModelUnavailable(Exception):
    """A model could not be had. The message says how to mend that; the score is tried again."""


async def run(evaluator: Evaluator, case: Case) -> Outcome:
    """Score one case. Cases that are awaited together share their models' batches."""
    outcome = await _run(evaluator, case)
    if isinstance(outcome, Score) and outcome.fault in case.ignored_faults:
        said = f"{_EXCUSED} {outcome.fault}: {outcome.explanation}"
        excused = replace(outcome, score=1.0, passed=True, label="pass", explanation=said)
        return replace(excused, fault=None, uncertain=True)
    return outcome


def is_excused(outcome: Outcome) -> bool:
    """Whether it passed only because the rule ignores its fault."""
    return isinstance(outcome, Score) and outcome.explanation.startswith(_EXCUSED)


async def _run(evaluator: Evaluator, case: Case) -> Outcome:
    try:
        positional, named = [], {}
        for parameter, field in _wanted(evaluator):
            value = case if field == "case" else getattr(case, field)
            if isinstance(value, Failed):
                return value
            if case.is_open and case.gaps.get(field) == STILL_RUNNING:
                return missing(case, field)
            if value is None:
                if parameter.default is parameter.empty:
                    return missing(case, field)
                value = parameter.default
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        result = evaluator(*positional, **named)
        return _outcome(await result if inspect.isawaitable(result) else result)
    except ModelUnavailable as error:
        return Skipped(str(error), retry=True)
    except (Exception, SystemExit) as error:
        return Failed(f"{type(error).__name__}: {error}".removesuffix(": "))


def missing(case: Case, field: str) -> Skipped:
    return Skipped(case.gaps.get(field, f"There is no {field} to score."))


def check_signature(evaluator: Evaluator) -> None:
    """Raise TypeError if the runner could never call this function."""
    _wanted(evaluator)


def takes(evaluator: Evaluator, field: str) -> bool:
    """Whether it names the field as a parameter."""
    return any(field == wanted for _, wanted in _wanted(evaluator))


def _wanted(evaluator: Evaluator) -> tuple[tuple[inspect.Parameter, str], ...]:
    hashable = type(evaluator).__hash__ is not None
    return _fields_of(evaluator) if hashable else _fields_of.__wrapped__(evaluator)


@lru_cache(maxsize=256)
def _fields_of(evaluator: Evaluator) -> tuple[tuple[inspect.Parameter, str], ...]:
    wanted = []
    for position, parameter in enumerate(inspect.signature(evaluator).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.name in FIELDS or parameter.name == "case":
            wanted.append((parameter, parameter.name))
        elif parameter.default is parameter.empty:
            if position >= len(_BY_POSITION):
                fields = ", ".join(sorted(FIELDS))
                raise TypeError(f"the parameter {parameter.name!r} is not one of: {fields}")
            wanted.append((parameter, _BY_POSITION[position]))
    return tuple(wanted)


def _outcome(result: Any) -> Outcome:
    if isinstance(result, Skipped | Failed):
        return result
    if result is None:
        return Skipped("The evaluator returned None.")
    score = result if isinstance(result, Score) else _score(result)
    for number in (score.score, *score.metrics.values()):
        if not math.isfinite(number):
            return Failed(f"The evaluator returned {number}, which is not a finite number.")
    if score.fault and not (isinstance(score.fault, str) and re.fullmatch(FAULT_CODE, score.fault)):
        raise ValueError(f"a fault is one short word, such as too_long, not {score.fault!r:.120}")
    if not isinstance(score.subject, str | None):
        raise TypeError(f"a subject is text, such as a tool's name, not {score.subject!r:.120}")
    if score.uncertain not in (True, False, None):
        raise TypeError(f"uncertain is True or False, not {score.uncertain!r:.120}")
    return replace(
        score,
        score=float(score.score),
        passed=bool(score.passed),
        explanation=str(score.explanation),
        label=str(score.label or ("pass" if score.passed else "fail")),
        fault=None if score.passed else score.fault or None,
        subject=(score.subject or "")[:_LONGEST_SUBJECT] or None,
        uncertain=bool(score.uncertain),
    )


def _score(result: Any) -> Score:
    if not isinstance(result, Mapping):
        result = {"score": result}
    value = result.get("score")
    if not isinstance(value, SupportsFloat):
        raise TypeError(
            "an evaluator returns a bool, a number, a Score or a dict with a 'score', "
            f"not {type(value).__name__}"
        )
    passed = result.get("passed", float(value) >= PASS_MARK)
    explanation = result.get("explanation") or f"The evaluator returned {value}."
    given = {
        key: result[key] for key in ("label", "fault", "subject", "uncertain") if key in result
    }
    return Score(float(value), passed, explanation, **given)
