"""Which evaluator runs on which spans, under which name."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from inspect import getsource
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from spanscore.evaluators import registry
from spanscore.evaluators.case import Case, Scope
from spanscore.evaluators.judge import RUBRIC_FOR, Judge, cascade
from spanscore.evaluators.lanes import Lane
from spanscore.evaluators.models import Models
from spanscore.evaluators.runner import FAULT_CODE, Evaluator, check_signature, takes
from spanscore.evaluators.selection import Selection
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.util.config_types import Filter, did_you_mean, suggestion


class ScoreSettings(BaseModel):
    """A `[[score]]` table. Its other keys are the evaluator's options."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: str = Field(pattern=r"^[A-Za-z0-9_]{1,100}$")
    evaluator: str | None = None
    on: Scope | None = None
    cascade: bool | str | None = None
    filter: Filter = {}
    sample: float = Field(default=1, gt=0, le=1)
    version: str | int | None = None
    ignore_faults: list[Annotated[str, Field(pattern=FAULT_CODE)]] = []


class Cascade(NamedTuple):
    judge: Judge
    rubric: Evaluator
    # The built-in evaluator whose own rubric that is. None if the user chose it.
    evaluator: str | None


@dataclass(frozen=True)
class Rule:
    name: str
    scope: Scope
    evaluator: Evaluator
    version: str
    # The first lane in which it may be tried.
    lane: Lane
    selection: Selection = field(default_factory=Selection)
    ignored_faults: frozenset[str] = frozenset()
    cascade: Cascade | None = None

    @cached_property
    def with_cascade(self) -> Evaluator:
        return cascade(self.evaluator, self.cascade.rubric) if self.cascade else self.evaluator

    @cached_property
    def reads_next_turn(self) -> bool:
        parts = [self.evaluator, *([self.cascade.rubric] if self.cascade else [])]
        return self.scope == "response" and any(takes(part, "next_messages") for part in parts)

    def applied_to(self, case: Case) -> Case:
        """Rules share a trace's cases, so one that must see a case differently gets a copy."""
        if case.next_messages and not self.reads_next_turn:
            case = replace(case, next_messages=None)
        return replace(case, ignored_faults=self.ignored_faults) if self.ignored_faults else case


def build_rules(
    scores: Sequence[ScoreSettings],
    models: Models,
    judge: Judge | None,
    folders: Sequence[Path],
    tools: ToolKinds,
    learned: Callable[..., Evaluator] | None = None,
) -> list[Rule]:
    """Users' modules are looked for in `folders`. Raises ValueError, naming the score."""
    rules = []
    for score in scores:
        try:
            rules.append(_rule(score, models, judge, folders, tools, learned))
        except (ValueError, TypeError, OSError) as error:
            raise ValueError(f"score {score.name!r}: {error}") from error
    return rules


def _rule(
    score: ScoreSettings,
    models: Models,
    judge: Judge | None,
    folders: Sequence[Path],
    tools: ToolKinds,
    learned: Callable[..., Evaluator] | None,
) -> Rule:
    name, options = score.evaluator or score.name, score.model_extra or {}
    identity: list[Any] = [name, options]
    if name in registry.OFFLINE_ONLY:
        raise ValueError(f"{name} runs generated code, so it is for offline evaluation only")
    if ":" in name:
        if options:
            key = min(options)
            hint = did_you_mean(key, list(ScoreSettings.model_fields)) or "Remove it."
            raise ValueError(f"your own function takes no options, but has {key!r}. {hint}")
        evaluator, builtin, lane = _imported(name, folders), registry.Builtin(""), Lane.CUSTOM
        with suppress(OSError, TypeError):
            identity.append(getsource(evaluator))
    elif name == registry.LEARNED and learned:
        keys = ScoreSettings.model_fields
        evaluator = registry.build(name, options, models, judge, keys, learned)
        builtin, lane = registry.Builtin(""), Lane.MODEL
    else:
        evaluator = registry.build(name, options, models, judge, ScoreSettings.model_fields)
        builtin, lane = registry.find(name), Lane.QUICK
        identity.append(models.settings.model_dump(exclude_defaults=True))
    scope = score.on or getattr(evaluator, "scope", None) or builtin.scope
    second = None
    if rubric := _cascade_rubric(score, name, judge):
        judged = registry.build("judge", {"rubric": rubric}, models, judge)
        assert judge, "`build` refuses a rubric without one"
        second = Cascade(judge, judged, None if score.cascade == rubric else name)
    parts = evaluator, second and second.rubric
    identity.append("".join(getattr(part, "fingerprint", "") for part in parts))
    if ignored := ignored_faults(score, builtin):
        identity.append(sorted(ignored))
    if kinds := {key: sorted(set(names)) for key, names in tools if names}:
        identity.append(kinds)
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode())
    version = f"{score.version or builtin.revision}-{digest.hexdigest()[:8]}"
    selection = Selection(score.filter, score.sample)
    return Rule(score.name, scope, evaluator, version, lane, selection, ignored, second)


def ignored_faults(score: ScoreSettings, builtin: registry.Builtin) -> frozenset[str]:
    for code in score.ignore_faults:
        if builtin.faults and code not in builtin.faults:
            hint = suggestion(code, builtin.faults)
            raise ValueError(f"ignore_faults: the evaluator has no fault {code!r}. {hint}")
    return frozenset(score.ignore_faults)


def _cascade_rubric(score: ScoreSettings, evaluator: str, judge: Judge | None) -> str | None:
    if score.cascade is None:
        return RUBRIC_FOR.get(evaluator) if judge and judge.settings.cascade else None
    if score.cascade is True and evaluator not in RUBRIC_FOR:
        raise ValueError(f'{evaluator} has no rubric of its own: name one, as cascade = "rubric"')
    return RUBRIC_FOR[evaluator] if score.cascade is True else score.cascade or None


def _imported(path: str, folders: Sequence[Path]) -> Evaluator:
    module, _, function = path.partition(":")
    # At the end of the path, a user's file cannot shadow a library that spanscore needs.
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
    try:
        found = import_module(module)
        for attribute in function.split("."):
            found = getattr(found, attribute)
    except Exception as error:
        raise ValueError(f"cannot import {path}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise ValueError(f"{path} is not a function")
    check_signature(found)
    return found
