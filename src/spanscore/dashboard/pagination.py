"""A long list's pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from spanscore.dashboard.filters import Filters

Item = TypeVar("Item")


@dataclass(frozen=True)
class Pagination:
    filters: Filters
    size: int

    @property
    def number(self) -> int:
        return int(self.filters.value("page") or 1)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.offset : self.offset + self.size]

    def link(self, path: str, number: int, upto: int | None = None) -> str:
        if number == 1:
            return self.filters.link(path)
        return self.filters.link(path, page=number, upto=upto or None)
