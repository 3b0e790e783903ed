"""The pages on which people label traces, and check scores against their labels."""

from starlette.routing import BaseRoute

from spanscore.collector.core import Collector
from spanscore.web.labelling import agreement, queues, review
from spanscore.web.visits import form, page


def labelling_routes(collector: Collector) -> list[BaseRoute]:
    # A queue's name ends its path, so that a queue named v1 is not taken for OTLP.
    return [
        page(collector, "/queues", queues.show),
        form(collector, "/queues", queues.change),
        page(collector, "/queues/{name}", review.show),
        form(collector, "/queues/{name}", review.answer),
        page(collector, "/agreement", agreement.show),
        page(collector, "/agreement/examples", agreement.examples),
    ]
