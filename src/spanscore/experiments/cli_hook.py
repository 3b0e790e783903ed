"""How `spanscore eval` reaches the calls of `evaluate()` in a user's script."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from spanscore.comparisons.runs import Row
from spanscore.experiments.results import Result

# Given a run's name, its number of rows and those already done, yields what is told of each row.
Progress = Callable[[str, int, list[Row]], AbstractContextManager[Callable[[Row], None]]]


@dataclass
class CliHook:
    # The command's flags, which replace the script's own arguments.
    overrides: dict[str, Any] = field(default_factory=dict)
    # For a run that has no name.
    name: str | None = None
    progress: Progress = lambda *_: nullcontext(lambda _: None)
    on_result: Callable[[Result], None] = lambda _: None


_active: list[CliHook] = []


def current_session() -> CliHook:
    return _active[-1] if _active else CliHook()


@contextmanager
def active(session: CliHook) -> Iterator[None]:
    _active.append(session)
    try:
        yield
    finally:
        _active.pop()
