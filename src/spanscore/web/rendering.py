"""Turns templates into pages on which a span's text can only be text."""

import hashlib
import mimetypes
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from starlette.responses import HTMLResponse, Response

from spanscore.web import formatting

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = "/static/"
_PACKAGES = [Path(__file__).with_name(name) for name in ("pages", "labelling")]
_HEADERS = {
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
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)


@cache
def assets() -> dict[str, Asset]:
    files = {path: path.read_bytes() for package in _PACKAGES for path in package.glob("static/*")}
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
        loader=FileSystemLoader([package / "templates" for package in _PACKAGES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=formatting.visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= formatting.FILTERS
    environment.globals["static"] = lambda name: f"{STATIC}{name}?v={assets()[name].digest}"
    environment.globals["url"] = formatting.url
    return environment
