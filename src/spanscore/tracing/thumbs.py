"""End users' thumbs up and down, sent in the background."""

import logging
import os
import re
from urllib.parse import unquote

from opentelemetry import trace

from spanscore.tracing.connection import DEFAULT_URL, connected
from spanscore.tracing.outbox import Endpoint, outbox

log = logging.getLogger("spanscore")

_UP = {"true", "1", "1.0", "+1", "up", "thumbs_up", "👍"}
_DOWN = {"false", "0", "0.0", "-1", "down", "thumbs_down", "👎"}
_MOST_CHARACTERS = 10_000


def feedback(
    up: bool | int | str,
    trace_id: str | int | None = None,
    *,
    comment: str | None = None,
    user: str | int | None = None,
    name: str = "user_feedback",
    url: str | None = None,
    token: str | None = None,
) -> bool:
    """Record an end user's thumb for a trace: the running one, unless `trace_id` is given.

    It never waits or raises. What goes wrong is logged, and False means that nothing will be sent.
    `url` and `token` default to those of `connect()`, or else of OpenTelemetry's exporter.
    """
    try:
        is_up = _is_up(up)
        if not re.fullmatch(r"\w{1,100}", name, re.ASCII):
            raise ValueError("name must be letters, digits and underscores")
        item = {
            "trace_id": _hex(trace_id),
            "name": name,
            "label": "thumbs_up" if is_up else "thumbs_down",
            "score": int(is_up),
            "explanation": str(comment)[:_MOST_CHARACTERS] if comment else None,
            "author": None if user is None else str(user)[:_MOST_CHARACTERS],
        }
        outbox().put(_address(url, token), item)
    except Exception as error:
        log.warning("spanscore.feedback() sent nothing: %s.", error)
        return False
    return True


def _is_up(given: object) -> bool:
    word = re.sub(r"(?<=thumbs)[ -]", "_", str(given).strip().lower())
    if word not in _UP | _DOWN:
        raise ValueError(f"give True for a thumb up or False for a thumb down, not {word[:40]!r}")
    return word in _UP


def _hex(given: str | int | None) -> str:
    if given is None and not (given := trace.get_current_span().get_span_context().trace_id):
        raise ValueError("no trace is running, so give its trace_id")
    text = f"{given:032x}" if isinstance(given, int) else str(given).strip().lower()
    # Some tracers show an id as 0x..., and others as a UUID.
    text = text.removeprefix("0x").replace("-", "")
    if not re.fullmatch("[0-9a-f]{32}", text) or not int(text, 16):
        raise ValueError(f"the trace_id {text[:40]!r} is not 32 hex digits")
    return text


def _address(url: str | None, token: str | None) -> Endpoint:
    known_url, known_token = connected() or _exporters()
    if url is None or _base(url) == _base(known_url):
        url, token = known_url, token or known_token
    if not url.startswith(("http://", "https://")):
        raise ValueError(f"{url!r} is not a collector's URL, such as {DEFAULT_URL}")
    token = token or os.getenv("SPANSCORE_INGEST_TOKEN") or os.getenv("SPANSCORE_TOKEN")
    return Endpoint(_base(url), token)


def _exporters() -> tuple[str, str | None]:
    """Where the environment sends traces, and with which token."""
    url, headers = (
        os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{key}") or os.getenv(f"OTEL_EXPORTER_OTLP_{key}")
        for key in ("ENDPOINT", "HEADERS")
    )
    bearer = re.search(r"(?i)authorization\s*=\s*bearer ([^,\s]+)", unquote(headers or ""))
    return url or DEFAULT_URL, bearer[1] if bearer else None


def _base(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1/traces")
