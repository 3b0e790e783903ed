"""Media types, JSON replies and refusals, for the HTTP port."""

from starlette.requests import Request
from starlette.responses import Response

from spanscore.traces.jsontext import dumps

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
