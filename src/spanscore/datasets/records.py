"""What each format's reader gives, and the limits that all share."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spanscore.util.errors import InputError

MAX_BYTES = 100 * 2**20
MAX_ROWS = 1_000_000


class Record(NamedTuple):
    # As a message names it: "row 3" or "line 3".
    place: str
    values: dict[str, Any]


class Unusable(NamedTuple):
    """A cell that shows something, but holds no value."""

    shown: str
    reason: str


@dataclass
class RecordSource:
    # Such as "CSV, with names in row 1".
    description: str
    names: list[str]
    # Then a list or an object can only be spelled out.
    is_all_text: bool = False
    records: list[Record] = field(default_factory=list)

    def add(self, place: str, values: dict[str, Any]) -> None:
        check_size(rows=len(self.records) + 1)
        self.records.append(Record(place, values))


def check_size(*, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds over {MAX_BYTES // 2**20} MiB, the limit. Split it.")
    if rows > MAX_ROWS:
        raise InputError(f"it has over {MAX_ROWS:,} rows, the limit. Split it.")
