"""Turns away foreign web pages and callers without a token, before any body is read."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from spanscore.collector.access import Access, Level, is_loopback
from spanscore.collector.http_replies import is_otlp
from spanscore.dashboard.render import STATIC
from spanscore.server.errors import error_reply, wants_page

# Docker's name for its host. Nobody can register a name under .internal.
_ALWAYS_ALLOWED = {"host.docker.internal"}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, hosts: Collection[str] | None) -> None:
        """`hosts` are the names allowed beside loopback's own; None allows any."""
        self._app, self._access = app, access
        self._hosts = None if hosts is None else {h.lower() for h in hosts} | _ALWAYS_ALLOWED

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = self._refusal(request)
        app = error_reply(request, *refusal) if refusal else self._app
        await app(scope, receive, send)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", "localhost"), request.headers.get("origin")
        name = _host_name(host)
        # A page can point a name of its own at this address, but cannot change its Host header.
        if self._hosts is not None and not (is_loopback(name) or name in self._hosts):
            return 403, f"The host {name[:100]!r} is not allowed. Start with --allow-host NAME."
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return 403, "Requests from other sites' pages are not allowed."
        path = request.scope["path"]
        if path == "/healthz" or path.startswith(STATIC):
            return None
        level = self._access.level(request.headers.get("authorization"))
        if level is Level.NONE:
            return 401, (
                "Send the collector's token, as Authorization: Bearer TOKEN."
                " In a browser, give it as the password, with any user name."
            )
        sends = request.method == "POST" and (is_otlp(request) or path == "/api/feedback")
        if level is Level.INGEST and not sends:
            # A browser would send the same password for ever, unless a 401 makes it ask again.
            status = 401 if wants_page(request) else 403
            return status, "This token may only send traces. Use the token for full access."
        return None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
