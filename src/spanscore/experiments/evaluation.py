"""`evaluate()`: its arguments, checked and put together as a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from opentelemetry.trace import TracerProvider
from pydantic import Field

from spanscore.client.location import Location, PathLike
from spanscore.config.file import load_settings, load_tool_kinds
from spanscore.experiments.cli_hook import current_session
from spanscore.experiments.defaults import default_evaluators
from spanscore.experiments.executors import Executor, ExecutorCalls
from spanscore.experiments.invoke import is_async
from spanscore.experiments.plan import Data, plan
from spanscore.experiments.results import Result
from spanscore.experiments.run_store import RunStore
from spanscore.experiments.runner import Experiment
from spanscore.experiments.scheduler import ROWS_AT_ONCE, Schedule
from spanscore.experiments.scorers import Evaluators, scorers_for
from spanscore.experiments.values import plain, plain_members
from spanscore.util.config_types import StrictModel, suggestion
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

__all__ = ["ROWS_AT_ONCE", "evaluate"]

# They address Laminar's service, and have no meaning here.
_LAMINARS = {
    *("project_api_key", "base_url", "base_http_url", "http_port", "grpc_port", "frontend_port"),
    *("instruments", "disabled_instruments", "max_export_batch_size"),
    "trace_export_timeout_seconds",
}


class _Options(StrictModel):
    name: str | None = Field(min_length=1, max_length=200)
    group_name: str | None = Field(max_length=200)
    metadata: Mapping[Any, Any] | None
    concurrency_limit: int | None = Field(ge=1, le=10_000)
    timeout: float | None = Field(gt=0)
    repeats: int = Field(ge=1, le=1000)
    resume: bool
    store: bool
    db: Path | None
    url: str | None
    token: str | None
    config: Path | None


def evaluate(
    data: Data,
    executor: Executor,
    evaluators: Evaluators | None = None,
    name: str | None = None,
    group_name: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    concurrency_limit: int | None = None,
    *,
    timeout: float | None = None,
    repeats: int = 1,
    resume: bool = False,
    store: bool = True,
    db: PathLike | None = None,
    url: str | None = None,
    token: str | None = None,
    config: PathLike | None = None,
    tracer_provider: TracerProvider | None = None,
    **laminar_options: Any,
) -> Result:
    """Call `executor` with each row's `data`, and score its output and the spans that it emits.

    An executor with a parameter `messages` also gets the conversation so far. Without
    `evaluators`, those run that suit the rows, and those of the configuration.

    The executor and the evaluators may be sync or async. One that raises, or takes over `timeout`
    seconds, fails its own row. The run is stored in `db`, by default spanscore.duckdb, or on the
    collector at `url`. Mistakes that would fail every row are raised before any is run.
    """
    given = {key: value for key, value in locals().items() if key in _Options.model_fields}
    if unknown := laminar_options.keys() - _LAMINARS:
        hint = suggestion(min(unknown), _Options.model_fields)
        raise TypeError(f"evaluate() has no argument {min(unknown)!r}. {hint}")
    session = current_session()
    options = validated(_Options, given | session.overrides)
    tasks = plan(data, options.repeats)
    if not callable(executor):
        raise TypeError(f"executor must be a function, not {type(executor).__name__}")
    if evaluators is None:
        configured = (score.name for score in load_settings(options.config, "none").score)
        evaluators = list(dict.fromkeys([*default_evaluators(tasks), *configured]))
    runs = _run_store(options)
    experiment = Experiment(
        plain(options.name or session.name or _name_of(executor)),
        plain(options.group_name),
        plain_members(options.metadata or {}),
        options.repeats,
        tasks,
        ExecutorCalls(executor, tasks),
        scorers_for(evaluators, options.config, runs.location.file if runs else None),
        load_tool_kinds(options.config),
        Schedule(is_async(executor), options.concurrency_limit, options.timeout),
        runs,
        tracer_provider,
    )
    if options.resume or options.db or options.url:
        experiment.connect(resume=options.resume)
    with session.progress(experiment.name, len(tasks), experiment.rows) as on_row:
        result = experiment.run(on_row)
    session.on_result(result)
    return result


def _run_store(options: _Options) -> RunStore | None:
    if options.resume and not options.store:
        raise InputError("A run that is not stored cannot be resumed.")
    return (
        RunStore(Location.of(options.db, options.url, options.token), options.config)
        if options.store
        else None
    )


def _name_of(executor: Executor) -> str:
    name = getattr(executor, "__name__", "")
    return name if isinstance(name, str) and name.isidentifier() else "evaluation"
