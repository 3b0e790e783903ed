"""The dashboard."""

from starlette.routing import BaseRoute

from spanscore.collector.core import Collector


def page_routes(collector: Collector) -> list[BaseRoute]:
    return []
