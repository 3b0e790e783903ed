"""Runs the monitors for a collector."""

from collections.abc import Iterator
from contextlib import contextmanager

from spanscore.collector.core import Collector


@contextmanager
def monitoring(collector: Collector, url: str) -> Iterator[None]:
    yield
