"""The parts of a fit that run in the model lane's worker, which already holds the embedder."""

import asyncio
from collections.abc import Sequence

from spanscore.evaluators.case import Scope
from spanscore.evaluators.models import Models
from spanscore.learning.examples import Verdicts, examples_in
from spanscore.learning.regression import Example, Fit, fit
from spanscore.scoring.stored_traces import PortableTrace
from spanscore.traces.tool_kinds import ToolKinds


async def read_examples(
    labelled: Sequence[tuple[PortableTrace, Verdicts]],
    scope: Scope,
    tools: ToolKinds,
    models: Models,
) -> list[Example]:
    return await examples_in([(it.trace(tools), given) for it, given in labelled], scope, models)


async def fit_examples(examples: Sequence[Example], _: Models) -> Fit:
    """In a thread, so that the worker's heartbeat goes on."""
    return await asyncio.to_thread(fit, examples)
