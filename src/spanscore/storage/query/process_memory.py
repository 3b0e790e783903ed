"""A cap on the process's memory while users' SQL runs, on Linux.

DuckDB does not count what a scalar function allocates, and cannot interrupt one. Under this cap
such a query gets an error, where the process would have been killed.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

if sys.platform == "linux":
    import resource

    _SOFT, _HARD = resource.getrlimit(resource.RLIMIT_DATA)
    _ceilings: list[int] = [] if _SOFT == resource.RLIM_INFINITY else [_SOFT]
_lock = threading.Lock()


@contextmanager
def growth_limited(megabytes: int) -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    ceiling = psutil.Process().memory_info().data + megabytes * 2**20
    with _lock:
        _ceilings.append(ceiling)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _ceilings.remove(ceiling)
            _apply()


def lift_inherited_limit() -> None:
    """For a child process, which may have been started during a query."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_HARD, _HARD))


def _apply() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (min(_ceilings, default=_SOFT), _HARD))
