"""Streams views and queries as files."""

from starlette.routing import BaseRoute

from spanscore.collector.core import Collector


def export_routes(collector: Collector) -> list[BaseRoute]:
    return []
