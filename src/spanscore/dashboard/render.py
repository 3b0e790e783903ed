"""Turns templates into pages on which a span's text can only be text."""

import hashlib
import mimetypes
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from starlette.responses import HTMLResponse, Response

from spanscore.dashboard import charts, failures, formats
from spanscore.dashboard.filters import RANGES
from spanscore.dashboard.markdown import markdown, unmarked

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = "/static/"
_FOLDER = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Under `no-referrer`, a browser would post our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Asset(NamedTuple):
    content: bytes
    media_type: str | None
    digest: str


def html_reply(template: str, status: int = 200, /, **context: object) -> Response:
    html = _environment().get_template(template).render(context)
    return HTMLResponse(html.encode(errors="replace"), status, HEADERS)


def error_page(status: int, message: str) -> Response:
    return html_reply("error.html", status, heading=HTTPStatus(status).phrase, message=message)


@cache
def assets() -> dict[str, Asset]:
    files = {path: path.read_bytes() for path in _FOLDER.glob("static/*")}
    # A new table, because Windows' registry may call a script plain text.
    types = mimetypes.MimeTypes()
    return {
        path.name: Asset(data, types.guess_type(path)[0], hashlib.sha256(data).hexdigest()[:10])
        for path, data in files.items()
    }


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=formats.visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= formats.FILTERS | {"markdown": markdown, "unmarked": unmarked}
    environment.globals["static"] = lambda name: f"{STATIC}{name}?v={assets()[name].digest}"
    environment.globals["url"] = formats.url
    environment.globals["failures_of"] = failures.of_listed
    environment.globals["height"] = charts.height
    environment.globals["ranges"] = RANGES
    return environment
