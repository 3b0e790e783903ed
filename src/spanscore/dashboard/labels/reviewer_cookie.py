"""A reviewer's name, which the browser remembers. It is not a login."""

from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

_COOKIE = "spanscore_reviewer"
_COOKIE_SECONDS = 365 * 86_400
_NAME_CHARS = 100


def tidied(name: str) -> str:
    return name.strip()[:_NAME_CHARS].strip()


def remembered(request: Request) -> str:
    return unquote(request.cookies.get(_COOKIE, ""))


def remember(reply: Response, name: str) -> None:
    reply.set_cookie(_COOKIE, quote(name, safe=""), _COOKIE_SECONDS, httponly=True)
