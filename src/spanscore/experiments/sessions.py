"""One repeat of a row, played turn by turn. A row that is no script has one turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from spanscore.experiments.attempts import Attempt
from spanscore.experiments.executors import ExecutorCalls
from spanscore.experiments.invoke import Caller, inline
from spanscore.experiments.plan import Task, Turn
from spanscore.experiments.spans.row_trace import RowTrace
from spanscore.traces.history import as_openai
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import EarlierTurn
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.traces.transcripts import messages_of

# Given a turn, the conversation before it and the session's id.
NewTrace = Callable[[Turn, list[dict[str, Any]], str | None], RowTrace]


class Session:
    def __init__(
        self, task: Task, calls: ExecutorCalls, new_trace: NewTrace, tools: ToolKinds
    ) -> None:
        self.task, self._calls, self._new_trace, self._tools = task, calls, new_trace, tools
        self.attempts: list[Attempt] = []
        self._id = uuid4().hex
        # What the agent is told of the earlier turns, and with their calls, what the scores are.
        self._said, self._done = list(task.messages or ()), list(task.messages or ())

    def start_here(self) -> None:
        """Plays in this thread, until a turn leaves something for `finish` to await."""
        with self._closed_on_error():
            for attempt in self._remaining():
                attempt.start_here()
                if attempt.is_pending:
                    return

    async def finish(self) -> None:
        with self._closed_on_error():
            await self.attempts[-1].finish()
        await self.run(inline, None)

    async def run(self, caller: Caller, seconds: float | None) -> None:
        with self._closed_on_error():
            for attempt in self._remaining():
                await attempt.run(caller, seconds)

    def close(self) -> None:
        for attempt in self.attempts:
            attempt.trace.close()

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _remaining(self) -> Iterator[Attempt]:
        """A script ends at a turn that fails."""
        for turn in self.task.turns[len(self.attempts) :]:
            if self.attempts:
                if self.attempts[-1].error:
                    return
                self._remember(self.attempts[-1])
            trace = self._new_trace(turn, self._done, self._id if self.task.is_script else None)
            self.attempts.append(Attempt(self._calls.of(turn, self._said, self._id), turn, trace))
            yield self.attempts[-1]

    def _remember(self, attempt: Attempt) -> None:
        asked = as_text(attempt.turn.input)
        try:
            trace = attempt.trace.assembled(self._tools)
            turn = EarlierTurn(asked, trace.output, trace.tool_calls)
        except Exception:
            # Scoring reports why the trace cannot be read.
            turn = EarlierTurn(asked, as_text(attempt.stored_output), [])
        self._said += as_openai(messages_of([turn._replace(tool_calls=[])]))
        self._done += as_openai(messages_of([turn]))
