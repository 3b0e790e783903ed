"""Keeps the lake up to date with a collector."""

from collections.abc import Iterator
from contextlib import contextmanager

from spanscore.collector.core import Collector


@contextmanager
def archiving(collector: Collector, url: str) -> Iterator[None]:
    yield
