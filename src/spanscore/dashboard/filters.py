"""A page's query string: checked, turned into a selection of traces, and changed for links."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, get_args

from starlette.datastructures import ImmutableMultiDict

from spanscore.dashboard.formats import clip, url
from spanscore.storage.dashboard.trace_lists import ORDERS
from spanscore.storage.issues.listing import LISTS
from spanscore.storage.slices import groups
from spanscore.storage.trace_filter import DECIDED, UNCERTAIN, VERDICTS, TraceFilter
from spanscore.util.config_types import moment
from spanscore.util.errors import InputError

ALL_TIME = "all"
RANGES = {
    "15m": "Last 15 minutes",
    "1h": "Last hour",
    "6h": "Last 6 hours",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    ALL_TIME: "All time",
}
OF_TRACES = tuple(field.name for field in fields(TraceFilter))
# The filters that every page about live traffic has, and that the links between those keep.
OF_SLICES = (
    *("since", "until", "service", "release", "environment", "model", "tool", "tool_error", "user"),
)
OF_LISTS = (*OF_TRACES, "order", "page")
# Of an experiment's rows, in the order in which they are shown.
ROW_STATUSES = ("wrong", "failed", "skipped", "passed")
_LARGEST = 2**53
_LONGEST_SEARCH = 1000


@dataclass(frozen=True)
class Filters:
    # As they were written, without the empty ones.
    given: dict[str, str]

    @classmethod
    def read(cls, query: ImmutableMultiDict[str, str], allowed: Collection[str]) -> "Filters":
        """Other parameters are ignored, since mail and chat programs add their own to links.

        A form has two controls for `since`, of which the last that is filled in counts.
        """
        pairs = query.multi_items()
        return cls({name: text for name, text in pairs if name in allowed and text.strip()})

    def value(self, name: str) -> Any:
        if name not in self.given:
            return None
        try:
            return _READERS.get(name, str)(self.given[name])
        except (ValueError, InputError) as error:
            raise InputError(f"{name}: {clip(str(error), 300)}.") from None

    def selection(self) -> TraceFilter:
        found = TraceFilter(**{name: self.value(name) for name in OF_TRACES})
        if found.since and found.until and found.since > found.until:
            raise InputError("The time range ends before it begins: until is earlier than since.")
        return found

    def changed(self, **changes: object) -> "Filters":
        """Any change leads back to the first page. None takes a parameter out."""
        merged = {**self.given, "page": None, "upto": None, **changes}
        return Filters({name: _written(v) for name, v in merged.items() if v is not None})

    def only(self, names: Collection[str] = OF_SLICES) -> "Filters":
        return Filters({name: text for name, text in self.given.items() if name in names})

    def link(self, path: str, /, **changes: object) -> str:
        return url(path, **self.changed(**changes).given)


def _one_of(choices: Collection[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise ValueError(f"{clip(text, 60)!r} is not one of {', '.join(choices)}")
        return text

    return read


def _written(value: object) -> str:
    return value.isoformat().removesuffix("+00:00") if isinstance(value, datetime) else str(value)


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 0 < int(text) < _LARGEST):
        raise ValueError(f"{clip(text, 60)!r} is not a whole number from 1 up")
    return int(text)


def _search(text: str) -> str:
    if len(text) > _LONGEST_SEARCH:
        raise ValueError(f"search for at most {_LONGEST_SEARCH:,} characters")
    return text.strip()


def _milliseconds(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{clip(text, 60)!r} is not a number of milliseconds")


_READERS: dict[str, Callable[[str], object]] = {
    "since": lambda text: None if text == ALL_TIME else moment(text),
    "until": moment,
    "q": _search,
    "verdict": _one_of((*VERDICTS, DECIDED, UNCERTAIN)),
    "status": _one_of(("error", "ok", "unset")),
    "feedback": _one_of(("up", "down")),
    "cost": _one_of(("unknown",)),
    "state": _one_of(LISTS),
    "rows": _one_of(ROW_STATUSES),
    "order": _one_of(ORDERS),
    "by": _one_of(get_args(groups.Dimension)),
    "sort": _one_of(get_args(groups.Order)),
    "slower": _milliseconds,
    "page": _count,
    "upto": _count,
}
