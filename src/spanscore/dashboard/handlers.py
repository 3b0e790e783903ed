"""Routes for pages and their forms. Handlers are plain functions, and run in a thread."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from spanscore.collector.http_body import BodyReader
from spanscore.collector.http_replies import Refusal
from spanscore.dashboard.render import error_page, html_reply
from spanscore.service.collector import Collector
from spanscore.storage.errors import StorageError
from spanscore.storage.formats import salt
from spanscore.util.errors import InputError

_THREADS_A_ROUTE = 4
_FORM_BYTES = 2**20


@dataclass(frozen=True)
class PageRequest:
    collector: Collector
    request: Request
    form: ImmutableMultiDict[str, str] = field(default_factory=ImmutableMultiDict)

    @property
    def query(self) -> ImmutableMultiDict[str, str]:
        """What is looked for is redacted, since an e-mail address may be stored as its mark."""
        redact = self.collector.intake.redact
        return ImmutableMultiDict(
            [
                (name, redact(text) if name in ("user", "session", "q") else text)
                for name, text in self.request.query_params.multi_items()
            ]
        )

    @property
    def path(self) -> Mapping[str, str]:
        return self.request.path_params

    def signature(self, text: str) -> str:
        """Shows that a link with this text was made by this dashboard."""
        return hmac.digest(_form_token(self.collector).encode(), text.encode(), "sha256").hex()[:32]

    def render(self, template: str, status: int = 200, /, **context: object) -> Response:
        token = _form_token(self.collector)
        return html_reply(template, status, request=self.request, form_token=token, **context)


Handler = Callable[[PageRequest], Response]


def redirect(location: str) -> Response:
    """The reply to a form, so that reloading does not post it again."""
    return RedirectResponse(location, 303)


def page(collector: Collector, path: str, handle: Handler) -> Route:
    return _route(collector, path, handle, "GET")


def form(collector: Collector, path: str, handle: Handler) -> Route:
    """Takes only forms that hold the token of one of our pages."""
    return _route(collector, path, handle, "POST")


def _route(collector: Collector, path: str, handle: Handler, method: str) -> Route:
    # With threads of its own, a slow page holds up neither ingest nor another page.
    threads = CapacityLimiter(_THREADS_A_ROUTE)

    def answer(visit: PageRequest) -> Response:
        try:
            if method == "POST":
                _check_token(visit)
            return handle(visit)
        except Refusal as error:
            return error_page(error.status, str(error))
        except InputError as error:
            return error_page(400, str(error))
        except StorageError as error:
            return error_page(503, str(error))

    async def endpoint(request: Request) -> Response:
        fields = await _fields(collector, request) if method == "POST" else []
        visit = PageRequest(collector, request, ImmutableMultiDict(fields))
        return await to_thread.run_sync(answer, visit, limiter=threads, abandon_on_cancel=True)

    return Route(path, endpoint, methods=[method])


async def _fields(collector: Collector, request: Request) -> list[tuple[str, str]]:
    with collector.intake.place_in_queue() as hold:
        body = await BodyReader(_FORM_BYTES).read(request, hold)
    pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return [(name, value.replace("\r\n", "\n")) for name, value in pairs]


def _check_token(visit: PageRequest) -> None:
    given = visit.form.get("form_token", "").encode()
    if not hmac.compare_digest(given, _form_token(visit.collector).encode()):
        raise Refusal(403, "This form did not come from this dashboard. Reload the page.")


@lru_cache(maxsize=1)
def _form_token(collector: Collector) -> str:
    """Made from the file's own secret, so that an open form outlives a restart."""
    with collector.database.cursor() as cursor:
        return hmac.digest(salt(cursor), b"forms", "sha256").hex()
