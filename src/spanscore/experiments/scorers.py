"""The evaluators of a run: functions, names of built-in ones, or `[[score]]` tables."""

import inspect
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, get_args

from spanscore.config.file import Settings, judge_file, load_settings
from spanscore.evaluators import registry
from spanscore.evaluators.case import Scope
from spanscore.evaluators.judge import RUBRICS, Judge
from spanscore.evaluators.lanes import Lane
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.rules import Rule, ScoreSettings, build_rules, ignored_faults
from spanscore.evaluators.runner import Evaluator
from spanscore.experiments.functions import OwnEvaluator
from spanscore.traces.outcomes import Skipped
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

Given = Evaluator | str | Mapping[str, Any]
Evaluators = Mapping[str, Given] | Sequence[Given]

log = logging.getLogger(__name__)

_OURS = "spanscore.evaluators."
_NO_JUDGE = Skipped(
    "It needs a [judge] table in spanscore.toml, or in --config.", "llm", retry=True
)


class Scorer(NamedTuple):
    name: str
    scope: Scope
    evaluator: Evaluator
    # None for a built-in evaluator.
    own: OwnEvaluator | None
    # Whether it sets the answer against a reference or evidence. A check of form reads all output.
    weighs_answer: bool
    version: str = "offline"
    ignored_faults: frozenset[str] = frozenset()


def scorers_for(evaluators: Any, config: Path | None, database: Path | None) -> list[Scorer]:
    """The configuration is read only if a name or a table calls for it."""
    if isinstance(evaluators, list | tuple):
        evaluators = by_name(evaluators)
    if not isinstance(evaluators, Mapping) or not evaluators:
        raise TypeError('evaluators must name at least one function, as in {"right": is_right}')
    configured, scorers = _Configured(config, database), []
    for key, given in evaluators.items():
        name = str(key)
        try:
            if isinstance(given, str | Mapping):
                rule = configured.rule(name, given)
                callers = _callers(rule.with_cascade)
                scorers.append(
                    Scorer(name, rule.scope, *callers, rule.version, rule.ignored_faults)
                )
            else:
                scorers.append(Scorer(name, _scope(given), *_callers(given)))
        except TypeError as error:
            raise TypeError(f"evaluator {name!r}: {error}") from None
    return scorers


def by_name(evaluators: Iterable[Given]) -> dict[str, Given]:
    """Each under its own name. The second of one name is `name_2`."""
    named: dict[str, Given] = {}
    for given in evaluators:
        name = _name(given)
        free = (f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in named)
        named[next(free) if name in named else name] = given
    return named


def _name(given: Given) -> str:
    if isinstance(given, Mapping):
        given = str(given.get("name") or given.get("rubric") or given.get("evaluator"))
    if isinstance(given, str):
        return given.rpartition(":")[2]
    function = given.func if isinstance(given, partial) else given
    path = getattr(function, "__qualname__", type(function).__name__).split(".")
    # A built-in is made inside the function that has its name.
    name: str = path[0 if _module(function).startswith(_OURS) else -1]
    return name if name.isidentifier() else "score"


def _callers(evaluator: Evaluator) -> tuple[Evaluator, OwnEvaluator | None, bool]:
    if not _module(evaluator).startswith(_OURS):
        return evaluator, OwnEvaluator(evaluator), False
    parameters = inspect.signature(evaluator).parameters
    return evaluator, None, any(name in parameters for name in ("target", "documents", "case"))


def _scope(evaluator: Evaluator) -> Scope:
    if (declared := getattr(evaluator, "scope", None)) in get_args(Scope):
        return declared  # type: ignore[return-value]
    scopes = {_OURS + builtin.module: builtin.scope for builtin in registry.BUILTINS.values()}
    return scopes.get(_module(evaluator), "response")


def _module(evaluator: Callable[..., Any]) -> str:
    return str(getattr(evaluator, "__module__", ""))


class _Configured:
    def __init__(self, config: Path | None, database: Path | None) -> None:
        self._config, self._database = config, database

    def rule(self, name: str, given: str | Mapping[str, Any]) -> Rule:
        tables = {score.name: score for score in self._settings.score}
        if (
            isinstance(given, str)
            and given in RUBRICS
            and given not in {*tables, *registry.BUILTINS}
        ):
            given = {"evaluator": "judge", "rubric": given}
        if isinstance(given, str):
            score = tables.get(given) or ScoreSettings(name="offline", evaluator=given)
        else:
            score = validated(ScoreSettings, {"evaluator": name, **given, "name": "offline"})
        builtin = score.evaluator or score.name
        if builtin == "judge" and not self._judge:
            log.warning("%s is skipped. %s", name, _NO_JUDGE.reason)
            return Rule(name, "response", lambda: _NO_JUDGE, "offline", Lane.CUSTOM)
        try:
            if builtin in registry.OFFLINE_ONLY:
                evaluator = registry.build(builtin, score.model_extra or {}, self._models, None)
                rule = Rule(name, score.on or "response", evaluator, "offline", Lane.CUSTOM)
                return replace(rule, ignored_faults=ignored_faults(score, registry.find(builtin)))
            folders, tools = self._settings.folders, self._settings.tools
            return build_rules([score], self._models, self._judge, folders, tools)[0]
        except ValueError as error:
            raise InputError(f"evaluator {name!r}: {error.__cause__ or error}") from None

    @cached_property
    def _settings(self) -> Settings:
        return load_settings(self._config, "none")

    @cached_property
    def _models(self) -> Models:
        return _shared_models(self._settings.models)

    @cached_property
    def _judge(self) -> Judge | None:
        if not self._settings.judge:
            return None
        return Judge(self._settings.judge, judge_file(self._database) if self._database else None)


@cache
def _shared_models(settings: ModelSettings) -> Models:
    """A folder of evaluations loads each model once."""
    return Models(settings)
