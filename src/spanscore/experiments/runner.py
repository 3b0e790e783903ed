"""One run, from its tasks to its result."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

from opentelemetry.trace import TracerProvider

from spanscore.api.experiments import (
    score_record,
    unfinished_experiment,
)
from spanscore.comparisons.records import Record, row_from, row_record
from spanscore.comparisons.runs import Row, tabulate
from spanscore.experiments.executors import ExecutorCalls
from spanscore.experiments.plan import Task, fingerprint
from spanscore.experiments.recorder import Recorder
from spanscore.experiments.results import Result
from spanscore.experiments.row_scores import RowScorer, row_outcomes
from spanscore.experiments.run_store import RunStore
from spanscore.experiments.scheduler import Schedule
from spanscore.experiments.scorers import Scorer
from spanscore.experiments.sessions import Session
from spanscore.experiments.spans.capture import CAPTURE
from spanscore.experiments.spans.row_trace import RowTrace
from spanscore.experiments.values import plain_members
from spanscore.traces.outcomes import Score
from spanscore.traces.tool_kinds import ToolKinds


@dataclass
class Experiment:
    name: str
    group_name: str | None
    metadata: Mapping[str, Any]
    repeats: int
    tasks: list[Task]
    calls: ExecutorCalls
    scorers: list[Scorer]
    tools: ToolKinds
    schedule: Schedule
    # None if the run is not to be stored.
    store: RunStore | None
    tracer_provider: TracerProvider | None

    def __post_init__(self) -> None:
        self.rows: list[Row] = []
        self._id, self._started_at = uuid4().hex, datetime.now(UTC).isoformat()
        self._fingerprint = fingerprint(self.tasks, (scorer.name for scorer in self.scorers))
        caller = self.schedule.evaluator_caller()
        self._scoring = RowScorer(self.scorers, self.tools, caller, self.schedule.timeout)

    def connect(self, *, resume: bool) -> None:
        """Raises if the store cannot be reached. To resume, takes up an unfinished run's rows."""
        if self.store is None:
            return
        with self.store.client() as client:
            same = {"name": self.name, "fingerprint": self._fingerprint if resume else ""}
            found = client.call(unfinished_experiment, same)
        if found:
            self._id, self._started_at = found["experiment_id"], found["started_at"]
            self._scoring.names.update(found["evaluators"])
            for row in map(row_from, found["rows"]):
                task = self.tasks[row.index * self.repeats + row.repeat]
                given = {"data": task.data, "target": task.target, "metadata": task.metadata}
                self.rows.append(replace(row, **given))

    def run(self, on_row: Callable[[Row], None]) -> Result:
        recorder = Recorder(self.store, self._heading) if self.store else None

        async def conclude(session: Session) -> None:
            try:
                row, record = await self._scored(session)
            finally:
                session.close()
            self.rows.append(row)
            if recorder:
                recorder.add(record, [span for it in session.attempts for span in it.trace.spans])
            on_row(row)

        with recorder.recording() if recorder else nullcontext(), CAPTURE.listening():
            self.schedule.run(self._sessions(), conclude)
        is_stored = bool(recorder and not recorder.fault)
        address = self.store.location.server() if self.store and is_stored else None
        server = address.url.rstrip("/") if address else None
        return Result(
            *tabulate(self.rows, self._scoring.names),
            self._id,
            self.name,
            self.group_name,
            started_at=self._started_at,
            repeats=self.repeats,
            metadata=self.metadata,
            stored=is_stored,
            url=server and f"{server}/experiments/{self._id}",
        )

    def _sessions(self) -> Iterator[Session]:
        done = {(row.index, row.repeat) for row in self.rows}
        for task in self.tasks:
            if (task.index, task.repeat) not in done:
                new_trace = partial(RowTrace, CAPTURE.tracer(self.tracer_provider), self._id, task)
                yield Session(task, self.calls, new_trace, self.tools)

    async def _scored(self, session: Session) -> tuple[Row, Record]:
        task, attempts = session.task, session.attempts
        verdicts, traces = await self._scoring.score(session)
        played = [
            {"input": it.turn.input, "output": it.stored_output, "trace_id": it.trace.trace_id}
            for it in attempts
        ]
        numbers = {turn["trace_id"]: n for n, turn in enumerate(played, 1) if task.is_script}
        # A script is shown by its turn that failed, or first went wrong, or else by its last.
        wrong = {
            v.trace_id for v in verdicts if isinstance(v.outcome, Score) and not v.outcome.passed
        }
        telling = (it for it in attempts if it.output is None or it.trace.trace_id in wrong)
        shown = attempts[-1] if attempts[-1].error else next(telling, attempts[-1])
        issues = [
            issue.result([v.outcome for v in verdicts if v.name == issue.score], traces)
            for issue in task.issues
        ]
        row = Row(
            task.data,
            task.target,
            shown.output,
            row_outcomes(verdicts, numbers),
            task.metadata,
            task.index,
            task.repeat,
            task.key,
            shown.trace.trace_id,
            shown.error and f"Turn {len(attempts)}: " * task.is_script + shown.error,
            sum(attempt.duration_ms for attempt in attempts),
            task.truth_key,
            task.messages or None,
            played if task.is_script else None,
            issues or None,
        )
        record = row_record(row) | task.stored | {"output": shown.stored_output}
        record["scores"] = {name: plain_members(score) for name, score in record["scores"].items()}
        record["span_scores"] = [score_record(*verdict) for verdict in verdicts]
        return row, record

    def _heading(self, status: str) -> Record:
        return {
            "experiment_id": self._id,
            "name": self.name,
            "group_name": self.group_name,
            "status": status,
            "started_at": self._started_at,
            "planned_rows": len(self.tasks),
            "repeats": self.repeats,
            "fingerprint": self._fingerprint,
            "evaluators": {owner: list(names) for owner, names in self._scoring.names.items()},
            "metadata": self.metadata,
        }
