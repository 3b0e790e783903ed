"""The way of a question: cache, shared call, queue, daily cap, server, verdict."""

import asyncio
import sqlite3
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from spanscore.evaluators.explanations import show
from spanscore.evaluators.judge.budget import Budget
from spanscore.evaluators.judge.errors import JudgeUnavailable, NoVerdict
from spanscore.evaluators.judge.prompts import Question
from spanscore.evaluators.judge.replies import Reply
from spanscore.evaluators.judge.settings import JudgeSettings
from spanscore.evaluators.judge.state import State
from spanscore.evaluators.judge.verdicts import Verdict, mend, read_verdict
from spanscore.traces.model import Counts
from spanscore.traces.outcomes import Usage
from spanscore.util.http import shown

if TYPE_CHECKING:
    from spanscore.evaluators.judge.chat import Chat

FREE = Usage(0, 0, 0.0)
# After this many calls in a row find the server unavailable, those queued behind them give up.
STRIKES = 3
# A call that times out may be charged for, so a question is given up after this many.
MOST_TIMEOUTS = 3
_CHAT_TEMPLATE_TOKENS = 64


class Answer(NamedTuple):
    """A verdict or the reason for none. Either may have cost something."""

    result: Verdict | NoVerdict
    usage: Usage = FREE


@dataclass(slots=True)
class _Call:
    task: asyncio.Task[Answer]
    waiting: int = 0
    reported: bool = False


class Session:
    """Belongs to one event loop."""

    def __init__(self, settings: JudgeSettings, state_path: Path | None) -> None:
        self._settings = settings
        self._state_path = state_path
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._calls: dict[bytes, _Call] = {}
        self._strikes = 0
        self._outage: JudgeUnavailable | None = None
        self._not_before = 0.0
        self._timeouts: Counter[bytes] = Counter()

    @cached_property
    def _state(self) -> State:
        return State(self._state_path)

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self._settings, self._state)

    @cached_property
    def _chat(self) -> "Chat":
        from spanscore.evaluators.judge.chat import Chat  # openai takes a second to import

        return Chat(self._settings)

    async def ask(self, question: Question) -> Answer:
        try:
            key = question.key(self._settings)
            verdict = self._state.recall(key)
            return Answer(verdict) if verdict else await self._share(key, question)
        except (sqlite3.Error, OSError) as error:
            # Without its ledger the cap cannot hold, so no call is made.
            return Answer(NoVerdict(f"The judge cannot use its file {self._state_path}: {error}."))

    async def close(self) -> None:
        await asyncio.gather(*(call.task for call in self._calls.values()), return_exceptions=True)
        if "_chat" in vars(self):
            await self._chat.close()
        if "_state" in vars(self):
            self._state.close()

    async def _share(self, key: bytes, question: Question) -> Answer:
        call = self._calls.get(key)
        if call is None:
            call = self._calls[key] = _Call(asyncio.create_task(self._queue(key, question)))
        call.waiting += 1
        try:
            # A call that is paid for runs to its end, and fills the cache, if its caller leaves.
            answer = await asyncio.shield(call.task)
        finally:
            call.waiting -= 1
        if call.reported:
            return Answer(answer.result)
        call.reported = True
        return answer

    async def _queue(self, key: bytes, question: Question) -> Answer:
        known_outage = self._outage
        try:
            async with self._slots:
                if not self._calls[key].waiting:
                    raise NoVerdict("The question was withdrawn.")
                if why := self._reason_to_wait(known_outage):
                    return Answer(JudgeUnavailable(f"Not sent, {why}. {self._outage}"))
                reply, usage = await self._call(key, question)
            try:
                verdict = self._read(reply, question)
            except NoVerdict as error:
                return Answer(error, usage)
            self._state.remember(key, verdict)
            return Answer(verdict, usage)
        except NoVerdict as error:
            if isinstance(error, JudgeUnavailable):
                self._strikes += 1
                self._outage = error
                self._not_before = max(self._not_before, time.monotonic() + error.retry_after)
            return Answer(error)
        finally:
            del self._calls[key]

    def _reason_to_wait(self, known_outage: JudgeUnavailable | None) -> str | None:
        if time.monotonic() < self._not_before:
            return "as the server asked for a pause"
        if self._outage is not known_outage and self._strikes >= STRIKES:
            return f"after {STRIKES} failures in a row"
        return None

    async def _call(self, key: bytes, question: Question) -> tuple[Reply, Usage]:
        chat, settings = self._chat, self._settings
        # No tokenizer makes more than one token of a byte.
        size = question.size + _CHAT_TEMPLATE_TOKENS
        worst = self._usage(size, settings.max_output_tokens)
        async with self._budget.book(worst, question.share_of_cap) as booking:
            try:
                reply = await chat.complete(question, patient=self._strikes < STRIKES)
            except TimeoutError:
                self._timeouts[key] += 1
                # The server may yet finish and charge for it, so the booking stands.
                raise JudgeUnavailable(
                    f"The judge at {shown(settings.url)} timed out after {settings.timeout:g} s. "
                    "If it is only slow, raise timeout or lower concurrency under [judge].",
                    retry=self._timeouts[key] < MOST_TIMEOUTS,
                ) from None
            except NoVerdict:
                booking.usage = FREE
                raise
            self._strikes = 0
            del self._timeouts[key]
            booking.usage = self._usage(
                reply.input_tokens or size // 3,
                reply.output_tokens or len(mend(reply.text).encode()) // 3,
                reply.usage,
            )
            return reply, booking.usage

    def _usage(self, input_tokens: int, output_tokens: int, stated: Counts | None = None) -> Usage:
        cost = self._settings.cost(input_tokens, output_tokens, stated)
        return Usage(input_tokens, output_tokens, cost)

    def _read(self, reply: Reply, question: Question) -> Verdict:
        if reply.finish_reason == "length":
            raise NoVerdict(
                "The judge ran out of tokens before its verdict (finish reason 'length'). Raise "
                f"max_output_tokens, now {self._settings.max_output_tokens}, under [judge]."
            )
        if reply.filled_context and question.size > 3.5 * (reply.input_tokens or 0):
            raise NoVerdict(
                f"Ollama read only {reply.input_tokens:,} tokens of the prompt. Raise "
                "OLLAMA_CONTEXT_LENGTH, or lower max_prompt_chars under [judge]."
            )
        if reply.refusal or reply.finish_reason == "content_filter":
            reason = mend(str(reply.refusal or "content_filter"))
            raise NoVerdict(f"The judge refused to answer: {show(reason, 200)}.")
        return read_verdict(reply.text, question.labels, question.judged)
