"""An error as a page, as JSON or as an OTLP status, whichever the client expects."""

from google.rpc.status_pb2 import Status
from starlette.requests import Request
from starlette.responses import Response

from spanscore.collector.http_replies import JSON, PROTOBUF, is_otlp, json_reply, media_type
from spanscore.collector.intake import RETRY_SECONDS
from spanscore.dashboard.render import error_page


def error_reply(request: Request, status: int, message: str) -> Response:
    if wants_page(request):
        reply = error_page(status, message)
    elif not is_otlp(request):
        reply = json_reply({"error": message}, status)
    elif media_type(request) == JSON:
        reply = json_reply({"message": message}, status)
    else:
        reply = Response(Status(message=message).SerializeToString(), status, media_type=PROTOBUF)
    if status == 503:
        reply.headers["Retry-After"] = str(RETRY_SECONDS)
    if status == 401:
        reply.headers["WWW-Authenticate"] = 'Basic realm="spanscore"'
    return reply


def wants_page(request: Request) -> bool:
    is_api = is_otlp(request) or request.scope["path"].startswith("/api/")
    return not is_api and "text/html" in request.headers.get("accept", "")
