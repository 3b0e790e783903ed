"""Queries the lake through Trino."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spanscore.storage.query import Table


def is_trino(url: str) -> bool:
    return url.startswith("trino")


@contextmanager
def trino_reader(url: str, token: str | None) -> Iterator[Callable[[str], Table]]:
    raise NotImplementedError
    yield
