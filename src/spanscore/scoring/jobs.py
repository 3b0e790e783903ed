"""What passes between the collector and a worker process."""

import mmap
import struct
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeVar

from spanscore.evaluators.models import Models
from spanscore.storage.learning import LearnedModel
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import PendingRow, Results, ScoreRow

Result = TypeVar("Result")
# In place of jobs: other work that needs a worker's models. It must be picklable.
ModelTask = Callable[[Models], Coroutine[Any, Any, Result]]

# In place of an evaluator's name: the reading of the trace itself.
READING = ""


@dataclass(slots=True, eq=False)
class Job:
    trace: StoredTrace
    # The evaluators to run.
    names: list[str]
    # Run one step at a time, so that the last one begun is the one that ends a worker.
    stepwise: bool = False
    # Steps that have killed a worker, with the error to record in place of running them again.
    blamed: dict[str, str] = field(default_factory=dict)
    # The rows of a slow lane's backlog that it stands for.
    pending: list[PendingRow] = field(default_factory=list)
    # The trace's stored scores, if any of them waits for the judge.
    scores: list[ScoreRow] = field(default_factory=list)
    # For those of `names` that are learned scores.
    learned: dict[str, LearnedModel] = field(default_factory=dict)
    number: int = field(default_factory=count().__next__)


class Progress(NamedTuple):
    # Of the jobs that the worker has finished since it last said.
    results: Results
    unfinished: set[int]


class Step(NamedTuple):
    job: int
    name: str
    beat: float
    # How many times the usual limit it may take.
    allowance: float


class Heartbeat:
    """Shared memory in which a worker shows that it is alive, and which step it last began."""

    _LAYOUT = struct.Struct("q100sdd")
    SIZE = _LAYOUT.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.SIZE)

    def show(self, job: int, name: str, allowance: float = 1) -> None:
        self._LAYOUT.pack_into(self._memory, 0, job, name.encode(), time.monotonic(), allowance)

    def read(self) -> Step:
        job, name, beat, allowance = self._LAYOUT.unpack_from(self._memory)
        return Step(job, name.rstrip(b"\0").decode(), beat, allowance)
