"""The `learned` evaluator. Its model comes from the database, and may change while it runs."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from pydantic import Field

from spanscore.evaluators.case import STILL_RUNNING, Case, Scope
from spanscore.evaluators.models import Models
from spanscore.evaluators.rules import Rule
from spanscore.evaluators.runner import missing
from spanscore.storage.learning import LearnedModel, version_with
from spanscore.traces.outcomes import Outcome, Skipped

# Raised when a case's vector changes, since older weights then mean nothing.
REVISION = 1
FALSE_ALARMS = 0.02
UNITS: dict[Scope, str] = {"router": "step", "response": "turn", "conversation": "conversation"}


class Lesson(NamedTuple):
    """What a score learns from: labels of its name, and the verdicts of its teacher."""

    name: str
    scope: Scope
    teacher: str | None = None
    false_alarms: float = FALSE_ALARMS


@dataclass
class Learned:
    models: Models
    lesson: Lesson
    model: LearnedModel | None = None

    async def __call__(self, case: Case) -> Outcome:
        from spanscore.learning.verdicts import verdict  # Only this lane needs numpy.

        model, scope, command = self.model, self.lesson.scope, f"spanscore learn {self.lesson.name}"
        if model is None:
            return Skipped(
                f"It has no model yet. Once {UNITS[scope]}s are labelled, run: {command}"
            )
        if (model.scope, model.revision) != (scope, REVISION):
            return Skipped(f"Its model is for another scope or release. Run: {command}")
        return unreadable(case) or await verdict(case, scope, model, self.models)


def learned(
    *,
    models: Models,
    teacher: Annotated[str | None, Field(min_length=1)] = None,
    false_alarms: Annotated[float, Field(ge=0, le=0.5)] = FALSE_ALARMS,
) -> Learned:
    return Learned(models, Lesson("", "response", teacher, false_alarms))


def unreadable(case: Case) -> Skipped | None:
    if case.is_open:
        return Skipped(STILL_RUNNING)
    return missing(case, "output") if case.output is None and not case.tool_calls else None


def checked(rule: Rule) -> Rule:
    """Tells a learned evaluator which rule it serves."""
    if not isinstance(learner := rule.evaluator, Learned):
        return rule
    if rule.scope not in UNITS:
        raise ValueError(f"score {rule.name!r}: a learned score is on one of: {', '.join(UNITS)}")
    if learner.lesson.teacher == rule.name:
        raise ValueError(f"score {rule.name!r}: its teacher must be another score")
    lesson = learner.lesson._replace(name=rule.name, scope=rule.scope)
    return replace(rule, evaluator=replace(learner, lesson=lesson))


def rule_text(name: str, scope: str) -> str:
    return f'[[score]]\nname = "{name}"\nevaluator = "learned"\non = "{scope}"'


def with_model(rule: Rule, model: LearnedModel | None) -> Rule:
    if model is None or not isinstance(rule.evaluator, Learned):
        return rule
    evaluator = replace(rule.evaluator, model=model)
    return replace(rule, evaluator=evaluator, version=version_with(rule.version, model.number))
