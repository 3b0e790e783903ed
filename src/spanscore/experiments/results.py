"""What an offline evaluation found."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from spanscore.comparisons.gates import shortfalls
from spanscore.comparisons.runs import Row, Run, Summary

__all__ = ["Result", "Row", "Summary"]

_LAMINARS_KEYS = ("average_scores", "evaluation_id", "project_id", "url", "error_message")


@dataclass(frozen=True, repr=False)
class Result(Run, Mapping[str, Any]):
    """It can also be read like Laminar's dict, and awaited."""

    stored: bool = field(default=False, compare=False)
    # The run's page, if a server took it.
    url: str | None = field(default=None, compare=False)

    def assert_passed(self, minimum: float | None = None, /, **minimums: float) -> Self:
        """Raises AssertionError if a row failed, or a mean is under its minimum.

        `minimum` holds for every score. Without any minimum, every row must pass.
        """
        __tracebackhide__ = True
        if found := shortfalls(self, minimums, minimum, every_row=minimum is None and not minimums):
            raise AssertionError("\n".join(found))
        return self

    @property
    def evaluation_id(self) -> str:
        return self.experiment_id

    @property
    def project_id(self) -> None:
        return None

    @property
    def error_message(self) -> str | None:
        return next((row.error for row in self.rows if row.error), None)

    def __getitem__(self, key: str) -> Any:
        if key not in _LAMINARS_KEYS:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(_LAMINARS_KEYS)

    def __len__(self) -> int:
        return len(_LAMINARS_KEYS)

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self
