"""The daily cap. A call's worst case is booked before it is made, and corrected afterwards."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from spanscore.evaluators.judge import state
from spanscore.evaluators.judge.errors import NoVerdict
from spanscore.evaluators.judge.settings import JudgeSettings
from spanscore.traces.outcomes import Usage


@dataclass(slots=True)
class Reservation:
    # What the call is charged. It stays at the worst case until more is known.
    usage: Usage


class Budget:
    def __init__(self, settings: JudgeSettings, ledger: state.State) -> None:
        self._ledger = ledger
        self._usd, self._tokens = settings.daily_caps
        self._open = 0
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def book(self, worst: Usage, share: float = 1) -> AsyncIterator[Reservation]:
        caps = self._tokens * share, self._usd * share
        while not self._ledger.spend(day := state.today(), worst, *caps):
            if not self._open:
                raise NoVerdict(self._refusal(worst, share))
            # Calls under way usually hand most of their booking back.
            self._settled.clear()
            await self._settled.wait()
        booking = Reservation(worst)
        self._open += 1
        try:
            yield booking
        finally:
            self._open -= 1
            self._settled.set()
            used = booking.usage
            correction = Usage(
                used.input_tokens - worst.input_tokens,
                used.output_tokens - worst.output_tokens,
                (used.cost or 0.0) - (worst.cost or 0.0),
            )
            self._ledger.spend(day, correction, math.inf, math.inf)

    def _refusal(self, worst: Usage, share: float) -> str:
        caps = {"daily_usd": self._usd, "daily_tokens": self._tokens}
        named = ", ".join(f"{name} = {cap:.12g}" for name, cap in caps.items() if cap < math.inf)
        needed = f"{worst.input_tokens + worst.output_tokens:,} tokens"
        if worst.cost:
            needed += f" (${worst.cost:.2g})"
        if share < 1:
            needed += f" in the {share:.0%} that reviews may take"
        return (
            f"The judge's daily cap ({named}) leaves no room for a call of up to {needed}. "
            "Raise it under [judge], or wait for 00:00 UTC."
        )
