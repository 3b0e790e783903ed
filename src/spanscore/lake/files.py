"""A lake's files, and the bundles in which they are written and replaced together."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from spanscore.storage.lake.schema import CLAIMS, ERASED, SUPERSEDED

# A file that does not count is kept this long, for running queries and for unfinished commits.
GRACE_SECONDS = 3600
DATA = "day="
NAME = re.compile(
    r"day=(?P<day>[\d-]+)/part=(?P<part>\w+)/(?P<bundle>[a-z]+-\w+)\.(?P<writer>\w+)\.\w+\.parquet"
)
_EPOCH, _MS = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class LakeFile(NamedTuple):
    name: str
    day: str
    part: str
    bundle: str
    writer: str
    size: int
    rows: int
    written_at: float
    # Milliseconds, as Delta has them: bounds of `start_time`, and of `end_time`.
    first: int | None
    last: int | None
    last_end: int | None

    @classmethod
    def from_action(cls, add: dict[str, Any]) -> Self:
        if not (named := NAME.fullmatch(add["path"])):
            raise ValueError(f"{add['path']} was not written by spanscore")
        stats = json.loads(add["stats"])
        least, most = stats.get("minValues", {}), stats.get("maxValues", {})
        first, last, last_end = (
            text and (datetime.fromisoformat(text) - _EPOCH) // _MS
            for text in (least.get("start_time"), most.get("start_time"), most.get("end_time"))
        )
        day, part, bundle, writer = named.groups()
        facts = add["size"], stats["numRecords"], add["modificationTime"] / 1000
        return cls(add["path"], day, part, bundle, writer, *facts, first, last, last_end)

    def as_action(self) -> dict[str, Any]:
        """With its bounds, by which Trino skips the file for other times."""
        return {
            "path": self.name,
            "partitionValues": {"day": self.day, "part": self.part},
            "size": self.size,
            "modificationTime": round(self.written_at * 1000),
            "dataChange": True,
            "stats": json.dumps(
                {
                    "numRecords": self.rows,
                    "minValues": _times(start_time=self.first),
                    "maxValues": _times(start_time=self.last, end_time=self.last_end),
                    "nullCount": {} if self.first is None else {"start_time": 0},
                }
            ),
        }


@dataclass
class Bundle:
    """Some traces of one day, or some labels, or some erasures: a file for each part."""

    name: str
    day: str
    parts: dict[str, LakeFile] = field(default_factory=dict)

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    @property
    def claims(self) -> LakeFile:
        return self.parts[CLAIMS]

    @property
    def struck(self) -> LakeFile | None:
        """The list of its rows that no longer count."""
        return self.parts.get(ERASED) or self.parts.get(SUPERSEDED)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.parts.values())

    @property
    def newest(self) -> LakeFile:
        return max(self.parts.values(), key=lambda file: file.written_at)


def bundles_of(files: Iterable[LakeFile]) -> dict[str, Bundle]:
    bundles: dict[str, Bundle] = {}
    for file in files:
        if file.bundle not in bundles:
            bundles[file.bundle] = Bundle(file.bundle, file.day)
        bundles[file.bundle].parts[file.part] = file
    return bundles


def _times(**bounds: int | None) -> dict[str, str]:
    return {
        column: (_EPOCH + ms * _MS).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        for column, ms in bounds.items()
        if ms is not None
    }
