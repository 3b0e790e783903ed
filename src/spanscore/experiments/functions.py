"""A user's own evaluator, offline. Beyond a collector's rules, Laminar's hold for it."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

from spanscore.evaluators.case import FIELDS, Case
from spanscore.evaluators.runner import Evaluator, check_signature, missing, run
from spanscore.experiments.invoke import (
    Caller,
    Overdue,
    cause,
    inline,
    is_async,
    is_interruption,
    out_of_task,
    within,
)
from spanscore.traces.outcomes import Failed, Outcome, Skipped

_BY_POSITION = ("output", "target")
_REASONS = ("explanation", "reason")
_NONE = {"output": "The evaluator returned None."}


class OwnEvaluator:
    def __init__(self, function: Evaluator) -> None:
        """Raises TypeError if it could never be called."""
        check_signature(function)
        self._function, self._is_async = function, is_async(function)
        parameters = inspect.signature(function).parameters.values()
        self._parameters = [(p, _field(position, p)) for position, p in enumerate(parameters)]

    async def __call__(
        self, case: Case, caller: Caller, seconds: float | None
    ) -> Outcome | dict[str, Outcome]:
        """One outcome, or several by name."""
        arguments = self._arguments(case)
        if isinstance(arguments, Skipped | Failed):
            return arguments

        async def call() -> Any:
            bound = partial(self._function, *arguments[0], **arguments[1])
            result = await (inline if self._is_async else caller)(bound)
            return await result if inspect.isawaitable(result) else result

        try:
            return await _outcomes(await within(seconds, call()), case.ignored_faults)
        except Overdue as error:
            return Failed(f"The evaluator {error}.")
        except BaseException as error:
            if is_interruption(error):
                raise out_of_task(error) from None
            return Failed(cause(error))

    def _arguments(self, case: Case) -> tuple[list[Any], dict[str, Any]] | Skipped | Failed:
        positional: list[Any] = []
        named = {}
        for parameter, field in self._parameters:
            if parameter.kind is parameter.VAR_POSITIONAL:
                if case.output is None and not positional:
                    return missing(case, "output")
                # Laminar's target is an empty dict where a row has none.
                usual: list[Any] = [case.output, {} if case.target is None else case.target]
                positional += usual[len(positional) :]
            elif parameter.kind is not parameter.VAR_KEYWORD:
                value = case if field == "case" else getattr(case, field) if field else None
                if isinstance(value, Failed):
                    return value
                if value is None and parameter.default is parameter.empty:
                    return missing(case, field)
                value = parameter.default if value is None else value
                if parameter.kind is parameter.KEYWORD_ONLY:
                    named[parameter.name] = value
                else:
                    positional.append(value)
        if not positional and not named and self._parameters:
            named = {"output": case.output, "target": case.target}
        return positional, named


def _field(position: int, parameter: inspect.Parameter) -> str:
    """Empty for a setting, as in `lambda output, limit=100`."""
    if parameter.name in FIELDS or parameter.name == "case":
        return parameter.name
    is_open = parameter.default is parameter.empty or parameter.default is None
    return _BY_POSITION[position] if is_open and position < len(_BY_POSITION) else ""


async def _outcomes(result: Any, ignored: frozenset[str]) -> Outcome | dict[str, Outcome]:
    if not isinstance(result, Mapping) or "score" in result:
        return await _outcome(result, ignored)
    reason = next((result[key] for key in _REASONS if isinstance(result.get(key), str)), None)
    scores = {k: v for k, v in result.items() if not (k in _REASONS and isinstance(v, str))}
    if not scores or all(isinstance(value, str) for value in scores.values()):
        return await _outcome(result, ignored)
    return {str(name): await _outcome(value, ignored, reason) for name, value in scores.items()}


async def _outcome(result: Any, ignored: frozenset[str], reason: str | None = None) -> Outcome:
    if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], str):
        result, reason = result
    if isinstance(result, Mapping):
        result = {"explanation": result.get("reason", reason), **result}
    elif reason and result is not None and not isinstance(result, Outcome):
        result = {"score": result, "explanation": reason}
    # The runner has the rules for what a result means.
    return await run(_as_given, Case(output=result, gaps=_NONE, ignored_faults=ignored))


def _as_given(output: Any) -> Any:
    return output
