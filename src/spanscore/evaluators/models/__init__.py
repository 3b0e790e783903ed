"""The models behind the evaluators. Nothing is imported, downloaded or loaded until first use."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from spanscore.evaluators import lanes
from spanscore.evaluators.models.settings import ModelSettings
from spanscore.evaluators.models.texts import UnreadableText, prepared

if TYPE_CHECKING:
    import numpy as np

    from spanscore.evaluators.models.workers import Workers

__all__ = ["ModelSettings", "Models", "UnreadableText", "unless_unreadable"]


class Models:
    """Calls that are awaited together share batches, and run in a worker thread.

    They raise `ModelUnavailable` when the model cannot be had, and `UnreadableText` for a text that
    it cannot read. One object serves any number of event loops.
    """

    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:  # noqa: B008 (frozen)
        self.settings = settings

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A row of unit length for each text."""
        lanes.require(lanes.Lane.MODEL)
        return await self._workers.embed([prepared(text) for text in texts])

    async def meaning(self, texts: Sequence[str]) -> np.ndarray:
        """As `embed`, but always by the local multilingual model, whatever `embedder` is."""
        lanes.require(lanes.Lane.MODEL)
        return await self._workers.meaning([prepared(text) for text in texts])

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """For each (query, passage) a logit: about -11 if unrelated, over 0 if it answers well."""
        lanes.require(lanes.Lane.MODEL)
        return await self._workers.relevance([(prepared(a), prepared(b)) for a, b in pairs])

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """For each (premise, claim) the probability that the claim follows."""
        return (await self.inference(pairs))[:, 0]

    async def inference(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """For each (premise, claim) two probabilities: that it follows, and that it contradicts."""
        lanes.require(lanes.Lane.MODEL)
        return await self._workers.inference([(prepared(a), prepared(b)) for a, b in pairs])

    def fetch(self) -> None:
        """Download and prepare every local model, so that later runs need no network."""
        self._workers.fetch()

    @cached_property
    def _workers(self) -> Workers:
        from spanscore.evaluators.models.workers import Workers

        return Workers(self.settings)


async def unless_unreadable(
    calls: Iterable[Awaitable[np.ndarray]],
) -> list[np.ndarray | UnreadableText]:
    """Await calls together. One that meets unreadable text gives that error as its result."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException) and not isinstance(result, UnreadableText):
            raise result
        results.append(result)
    return results
