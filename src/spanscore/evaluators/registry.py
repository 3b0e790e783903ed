"""The built-in evaluators, by name."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from spanscore.evaluators.case import Scope
from spanscore.evaluators.judge import Judge, JudgeSettings
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.runner import Evaluator
from spanscore.util.config_types import did_you_mean, suggestion


class Builtin(NamedTuple):
    module: str
    scope: Scope = "response"
    # Raised when a change alters verdicts, so that `scores.version` tells old from new.
    revision: int = 1
    # The codes that its failures may have.
    faults: tuple[str, ...] = ()


def _default(module: str, scope: Scope, revision: int, faults: str) -> tuple[str, Builtin]:
    return module, Builtin(module, scope, revision, tuple(faults.split()))


DEFAULTS = dict(
    [
        _default(
            "function_choice",
            "router",
            2,
            "not_offered forbidden_change unrequested_change repeated_change needless_call "
            "unfitting_call missing_call unexpected_call expected_call_missing",
        ),
        _default(
            "parameter_extraction",
            "router",
            2,
            "schema_violation wrong_format wrong_kind_of_id wrong_value wrong_record "
            "invented_value left_out unexpected_arguments",
        ),
        _default(
            "retrieval_relevance",
            "retriever",
            2,
            "answer_without_source nothing_relevant low_precision expected_document_missing",
        ),
        _default("answer_similarity", "response", 2, "dissimilar"),
        _default("answer_correctness", "response", 2, "contradicts_reference missing_facts"),
        _default(
            "groundedness",
            "response",
            3,
            "contradicted_value contradicted_status contradicted_statement "
            "added_fact unsourced_fact unsupported_statement",
        ),
        _default("action_claims", "response", 1, "claim_after_error claim_without_call"),
        _default(
            "progress",
            "response",
            1,
            "repeated_call reworded_search blank_reply call_as_text "
            "described_call unkept_promise gave_up",
        ),
        _default(
            "data_leak", "response", 1, "secret card_number national_id private_field personal_data"
        ),
        _default("user_reaction", "response", 1, "user_objects"),
    ]
)
_CHECKS = (
    *("exact_match", "regex", "contains", "not_contains", "valid_json", "length"),
    *("sql_parses", "sql_result", "python_compiles", "python_runs"),
)
BUILTINS = {
    **DEFAULTS,
    "tool_path": Builtin("tool_path"),
    "judge": Builtin("judge"),
    **dict.fromkeys(_CHECKS, Builtin("checks")),
}
OFFLINE_ONLY = {"python_runs"}
# Its model is in a collector's database, so it is no part of this package.
LEARNED = "learned"


def builtin(name: str, /, **options: Any) -> Evaluator:
    """A built-in evaluator, with the options of its `[[score]]` table.

    `models` and `judge` take the keys of the configuration's tables of those names, as dicts.
    """
    models, judge = options.pop("models", None), options.pop("judge", None)
    models = Models(ModelSettings(**models)) if models else _models()
    return build(name, options, models, Judge(JudgeSettings(**judge)) if judge else None)


def build(
    name: str,
    options: Mapping[str, Any],
    models: Models,
    judge: Judge | None,
    other_keys: Iterable[str] = (),
    factory: Callable[..., Evaluator] | None = None,
) -> Evaluator:
    """Raises ValueError for a bad name or option. A misspelling may be of one of `other_keys`."""
    factory = factory or getattr(import_module(f"spanscore.evaluators.{find(name).module}"), name)
    parameters = dict(inspect.signature(factory).parameters)
    supplied: dict[str, Any] = {}
    if parameters.pop("models", None):
        supplied["models"] = models
    if parameters.pop("client", None):
        if judge is None:
            raise ValueError("the judge needs a [judge] table with its model and base_url")
        supplied["client"] = judge
    if unknown := options.keys() - parameters.keys():
        key, known = min(unknown), ", ".join(parameters) or "none"
        hint = did_you_mean(key, [*parameters, *other_keys]) or f"Its options: {known}"
        raise ValueError(f"{name} has no option {key!r}. {hint}")
    for option, parameter in parameters.items():
        if option in options:
            hints = get_type_hints(factory, include_extras=True)
            supplied[option] = _checked(option, options[option], hints[option])
        elif parameter.default is parameter.empty:
            raise ValueError(f"{name} needs the option {option!r}")
    return factory(**supplied)


def find(name: str) -> Builtin:
    if name == LEARNED:
        raise ValueError("a learned score runs only in a collector, from a [[score]] table")
    if name not in BUILTINS:
        hint = suggestion(name, [*BUILTINS, LEARNED])
        raise ValueError(f"there is no built-in evaluator {name!r}. {hint}")
    return BUILTINS[name]


def _checked(option: str, value: Any, annotation: Any) -> Any:
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{option} = {value!r}: {error.errors()[0]['msg']}") from None


@cache
def _models() -> Models:
    return Models()
