"""The pages on which people label traces, and check scores against their labels."""

from starlette.routing import BaseRoute

from spanscore.collector.core import Collector


def labelling_routes(collector: Collector) -> list[BaseRoute]:
    return []
