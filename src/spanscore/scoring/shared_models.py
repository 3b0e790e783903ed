"""The models and the judge of a slow lane. Calls wait in a fair queue, and not in order."""

from __future__ import annotations

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from spanscore.evaluators.judge import Judge, JudgeSettings
from spanscore.evaluators.judge.errors import JudgeUnavailable
from spanscore.evaluators.judge.prompts import Question
from spanscore.evaluators.judge.session import Answer
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.scoring.fair_queue import FairQueue
from spanscore.util.machine import usable_cores

if TYPE_CHECKING:
    import numpy as np

Item = TypeVar("Item", str, tuple[str, str])

# What a core reads in about a tenth of a second.
_CHARACTERS_A_CORE = 6000
# What an embedding server takes in one request.
_CHARACTERS_A_SERVER = 100_000


class SharedModels(Models):
    """A call with many texts is split, so that other traces' texts can go in between."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        capacity = _CHARACTERS_A_CORE * (settings.threads or usable_cores())
        self._queues: dict[object, FairQueue] = defaultdict(lambda: FairQueue(capacity))
        if settings.base_url:
            self._queues[super().embed] = FairQueue(_CHARACTERS_A_SERVER)

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        return await self._in_pieces(super().embed, texts)

    async def meaning(self, texts: Sequence[str]) -> np.ndarray:
        return await self._in_pieces(super().meaning, texts)

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        return await self._in_pieces(super().relevance, pairs)

    async def inference(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        return await self._in_pieces(super().inference, pairs)

    async def _in_pieces(
        self, model: Callable[[Sequence[Item]], Awaitable[np.ndarray]], items: Sequence[Item]
    ) -> np.ndarray:
        import numpy as np

        async def read(piece: Sequence[Item], size: int) -> np.ndarray:
            async with self._queues[model].turn(size):
                return await model(piece)

        calls = [read(*piece) for piece in _pieces(items)]
        if len(calls) == 1:
            return await calls[0]
        parts = []
        for part in await asyncio.gather(*calls, return_exceptions=True):
            if isinstance(part, BaseException):
                raise part
            parts.append(part)
        return np.concatenate(parts)


class SharedJudge(Judge):
    def __init__(self, settings: JudgeSettings, state_path: Path | None = None) -> None:
        super().__init__(settings, state_path)
        self._queue = FairQueue(settings.concurrency)

    async def ask(self, question: Question) -> Answer:
        async with self._queue.turn():
            answer = await super().ask(question)
            # In an outage all go to the judge's own queue, which gives up on them together.
            is_down = isinstance(answer.result, JudgeUnavailable)
            self._queue.capacity = math.inf if is_down else self.settings.concurrency
        return answer


def _pieces(items: Sequence[Item]) -> Iterator[tuple[Sequence[Item], int]]:
    """Each with its characters. There is at least one."""
    first = size = 0
    for at, item in enumerate(items):
        if size >= _CHARACTERS_A_CORE:
            yield items[first:at], size
            first, size = at, 0
        size += len(item) if isinstance(item, str) else sum(map(len, item))
    yield items[first:], size
