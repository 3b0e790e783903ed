"""What passes between the collector and a worker process."""

import mmap
import struct
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from spanscore.storage.read_back import StoredTrace

# In place of an evaluator's name: the reading of the trace itself.
READING = ""


@dataclass(slots=True)
class Job:
    trace: StoredTrace
    # The evaluators to run.
    names: list[str]
    # Run one step at a time, so that the last one begun is the one that ends a worker.
    stepwise: bool = False
    # Steps that have killed a worker, with the error to record in place of running them again.
    blamed: dict[str, str] = field(default_factory=dict)


class Step(NamedTuple):
    job: int
    name: str
    beat: float


class Heartbeat:
    """Shared memory in which a worker shows that it is alive, and which step it last began."""

    _LAYOUT = struct.Struct("i100sd")
    SIZE = _LAYOUT.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.SIZE)

    def show(self, job: int, name: str) -> None:
        self._LAYOUT.pack_into(self._memory, 0, job, name.encode(), time.monotonic())

    def read(self) -> Step:
        job, name, beat = self._LAYOUT.unpack_from(self._memory)
        return Step(job, name.rstrip(b"\0").decode(), beat)
