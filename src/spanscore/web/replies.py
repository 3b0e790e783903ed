"""Errors in the form that each kind of client expects."""

from http import HTTPStatus

from google.rpc.status_pb2 import Status
from starlette.requests import Request
from starlette.responses import Response

from spanscore.collector.intake import RETRY_SECONDS
from spanscore.traces.jsontext import dumps
from spanscore.web.rendering import html_reply

JSON = "application/json"
PROTOBUF = "application/x-protobuf"


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def is_otlp(request: Request) -> bool:
    return "/v1/" in request.scope["path"]


def json_reply(content: object, status: int = 200) -> Response:
    return Response(dumps(content), status, {"X-Content-Type-Options": "nosniff"}, JSON)


def error_page(status: int, message: str) -> Response:
    return html_reply("error.html", status, heading=HTTPStatus(status).phrase, message=message)


def error_reply(request: Request, status: int, message: str) -> Response:
    if _wants_page(request):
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


def _wants_page(request: Request) -> bool:
    is_api = is_otlp(request) or request.scope["path"].startswith("/api/")
    return not is_api and "text/html" in request.headers.get("accept", "")
