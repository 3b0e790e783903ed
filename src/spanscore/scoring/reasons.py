"""Groups judges' reasons by their meaning, so that failures with no fault make issues too.

A reason joins the group whose members it is most like, or else starts one. Groups are never
merged or split, so an issue keeps its id.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.collector.intake import Unavailable
from spanscore.evaluators.judge.gists import bare, gist_of
from spanscore.evaluators.models import Models, unless_unreadable
from spanscore.scoring.jobs import ModelTask
from spanscore.storage import journal
from spanscore.storage.database import Database
from spanscore.storage.issues import reasons as stored
from spanscore.storage.issues.reasons import GroupedReason, Reason
from spanscore.storage.rows import ScoreRow
from spanscore.storage.writer import Write, Writer

if TYPE_CHECKING:
    import numpy as np

log = logging.getLogger(__name__)

# The mean cosine with a group's members from which a reason joins it. See `benchmarks/reasons.py`.
_ALIKE = 0.45
# Of one score. Any further reasons share one issue.
_MOST_GROUPS = 100
_AT_ONCE = 128
_RETRY_SECONDS = 60

Vectors = list[bytes | None]


class Placed(NamedTuple):
    group: str
    closeness: float


class Groups:
    """Of one score's reasons."""

    def __init__(self, members: dict[str, list[bytes]]) -> None:
        self._sums = {key: sum(map(_unit, vectors)) for key, vectors in members.items()}
        self._sizes = {key: len(vectors) for key, vectors in members.items()}

    def add(self, vector: bytes) -> Placed | None:
        unit = _unit(vector)
        near = [
            Placed(k, float((unit * it).sum()) / self._sizes[k]) for k, it in self._sums.items()
        ]
        best = max(near, key=lambda placed: placed.closeness, default=None)
        if not best or best.closeness < _ALIKE:
            if len(near) >= _MOST_GROUPS:
                return None
            best = Placed(hashlib.blake2b(vector, digest_size=8).hexdigest(), _ALIKE)
        self._sums[best.group] = self._sums.get(best.group, 0) + unit
        self._sizes[best.group] = self._sizes.get(best.group, 0) + 1
        return best


class ReasonGrouper:
    def __init__(
        self, database: Database, writer: Writer, run: Callable[[ModelTask[Vectors]], Vectors]
    ) -> None:
        """`run` does a task in the process that holds the models."""
        self._database, self._writer, self._run = database, writer, run
        self._position, self._not_before = -1, 0.0
        self._stepping = threading.Lock()

    def step(self) -> bool:
        """Groups some stored reasons, and says whether more may be waiting."""
        with self._stepping:
            with self._database.cursor() as cursor:
                position = journal.last_position(cursor)
                if position == self._position or time.monotonic() < self._not_before:
                    return False
                found = stored.ungrouped(cursor, _AT_ONCE)
            if write := self._embedded(found):
                self._writer.write(write)
            if not found:
                self._position = position
            return write is not None

    def along_with(self, save: Write, scores: Iterable[ScoreRow]) -> Write:
        """Reasons that might be muted are grouped as they are saved, so no monitor counts them."""
        found = [
            Reason(row.trace_key, row.span_id, row.name, row.explanation)
            for row in scores
            if row.passed is False and row.source == "llm" and not row.fault
        ]
        if not found:
            return save
        with self._database.cursor() as cursor:
            is_urgent = stored.any_muted(cursor)
        if not (is_urgent and (group := self._embedded(found))):
            return save

        def both(cursor: Cursor) -> None:
            save(cursor)
            group(cursor)

        return both

    def _embedded(self, found: Sequence[Reason]) -> Write | None:
        if not found or time.monotonic() < self._not_before:
            return None
        gists = [gist_of(reason.explanation) for reason in found]
        try:
            vectors = self._run(partial(embed, list(map(bare, gists))))
        except Unavailable as error:
            if not self._not_before:
                log.warning("The judge's reasons cannot be grouped into issues yet: %s", error)
            self._not_before = time.monotonic() + _RETRY_SECONDS
            return None
        return partial(_save, list(zip(found, gists, vectors, strict=True)))


async def embed(texts: list[str], models: Models) -> Vectors:
    """Each vector as signed bytes, or None for a text that cannot be read."""
    found = await unless_unreadable(models.meaning([text or "-"]) for text in texts)
    return [
        None if isinstance(it, Exception) else (it * 127 / abs(it).max()).astype("int8").tobytes()
        for it in found
    ]


def _save(embedded: list[tuple[Reason, str, bytes | None]], cursor: Cursor) -> None:
    names = {reason.score for reason, _, _ in embedded}
    groups = {name: Groups(stored.groups(cursor, name)) for name in names}
    rows = []
    for reason, gist, vector in embedded:
        if gist and vector and (placed := groups[reason.score].add(vector)):
            rows.append(GroupedReason(*reason, placed.group, gist, vector.hex(), placed.closeness))
        else:
            rows.append(GroupedReason(*reason))
    stored.save(cursor, rows)


def _unit(vector: bytes) -> "np.ndarray":
    import numpy as np

    numbers = np.frombuffer(vector, np.int8).astype(np.float32)
    return np.asarray(numbers / np.linalg.norm(numbers))
