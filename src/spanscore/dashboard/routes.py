"""Each page's address."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from spanscore.collector.http_replies import Refusal
from spanscore.dashboard import (
    breakdown,
    conversations,
    datasets,
    experiments,
    overview,
    postings,
    query,
    tools,
)
from spanscore.dashboard.handlers import form, page
from spanscore.dashboard.issues import forms as issue_forms
from spanscore.dashboard.issues import pages as issue_pages
from spanscore.dashboard.labels import agreement, learning, queues, review
from spanscore.dashboard.render import STATIC, assets
from spanscore.dashboard.traces import detail, forms, lists
from spanscore.service.collector import Collector


def page_routes(collector: Collector) -> list[BaseRoute]:
    return [
        page(collector, "/", overview.show),
        page(collector, "/issues", issue_pages.show_all),
        page(collector, "/issues/{issue_id}", issue_pages.show_one),
        form(collector, "/issues/{issue_id}", issue_forms.change),
        form(collector, "/dismissals", issue_forms.dismiss),
        page(collector, "/traces/{trace_id}/issue", issue_pages.go_to_issue),
        page(collector, "/traces", lists.show),
        page(collector, "/conversations", conversations.show_all),
        page(collector, "/conversations/{session_id:path}", conversations.show_one),
        page(collector, "/traces/{trace_id}", detail.show),
        page(collector, "/traces/{trace_id}/spans/{span_id}", detail.show_span),
        page(collector, "/traces/{trace_id}/images/{digest}", detail.show_image),
        form(collector, "/traces/{trace_id}/truth", forms.set_truth),
        form(collector, "/traces/{trace_id}/label", forms.add_label),
        page(collector, "/tools", tools.show),
        page(collector, "/breakdown", breakdown.show),
        page(collector, "/compare", breakdown.compare),
        page(collector, "/ground-truth", postings.show),
        form(collector, "/ground-truth", postings.remove),
        page(collector, "/dataset", datasets.show),
        page(collector, "/dataset.jsonl", datasets.download),
        page(collector, "/experiments", experiments.show_all),
        page(collector, "/experiments/compare", experiments.compare),
        page(collector, "/experiments/{run}", experiments.show_one),
        page(collector, "/sql", query.show),
        form(collector, "/sql", query.run),
        form(collector, "/sql.csv", query.download),
        # A queue's name ends its path, so that a queue named v1 is not taken for OTLP.
        page(collector, "/queues", queues.show),
        form(collector, "/queues", queues.change),
        page(collector, "/queues/{name}", review.show),
        form(collector, "/queues/{name}", review.answer),
        page(collector, "/agreement", agreement.show),
        page(collector, "/agreement/examples", agreement.examples),
        page(collector, "/learned/{name}", learning.show),
        form(collector, "/learned/{name}", learning.change),
        Route(STATIC + "{name}", _asset),
    ]


async def _asset(request: Request) -> Response:
    if not (asset := assets().get(request.path_params["name"])):
        raise Refusal(404, "There is no such file.")
    # Pages name a file with its digest, so a new version has a new address.
    headers = {"Cache-Control": "max-age=31536000", "X-Content-Type-Options": "nosniff"}
    return Response(asset.content, headers=headers, media_type=asset.media_type)
