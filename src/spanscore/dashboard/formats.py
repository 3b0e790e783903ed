"""Numbers, times and text as the pages show them."""

import json
import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import cycle
from typing import Any
from urllib.parse import quote, urlencode

from markupsafe import Markup

from spanscore.traces.jsontext import as_text, decode, without_data_uris
from spanscore.util.plurals import counted

NOTHING = "–"
_ONE_LINE = 80
_LONGEST_ID = 500
_LONGEST_INDENTED = 100_000
_NAMED_TRACE = re.compile(r"(?<=in trace )([0-9a-f]{32})\b")
# Control characters get their printable pictures, such as ␀, since a browser would drop them.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


def visible(value: object) -> object:
    if value is None:
        return ""
    return value.translate(_PICTURES) if type(value) is str and not value.isprintable() else value


def url(path: str, /, **parameters: object) -> str:
    """Parameters that are None or empty are left out."""
    query = urlencode({name: v for name, v in parameters.items() if v is not None and v != ""})
    return f"{path}?{query}" if query else path


def number(value: float | None, places: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{places}f}"


def percent(share: float | None) -> str:
    """Never rounds to 0% or 100% what is not."""
    if share is None:
        return NOTHING
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.1%}"


def percent_range(interval: tuple[float, float]) -> str:
    """Rounded outwards, to tenths if the interval is narrow."""
    low, high = interval
    places = 1 if high - low < 0.05 else 0
    ends = (
        outwards(round(end * 10 ** (2 + places), 6)) / 10**places
        for outwards, end in ((math.floor, low), (math.ceil, high))
    )
    return "{:g}–{:g}%".format(*ends)


def duration(ms: float | None) -> str:
    if ms is None:
        return NOTHING
    if abs(ms) < 999.5:
        return f"{ms:.2g} ms" if 0.01 <= abs(ms) < 10 else f"{ms:.0f} ms"
    return f"{ms / 1000:.3g} s" if abs(ms) < 120_000 else f"{ms / 60_000:,.1f} min"


def money(dollars: float | None) -> str:
    if dollars is None:
        return NOTHING
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.{4 if 0 < dollars < 1 else 2}f}"


def moment(time: datetime | None) -> str:
    return NOTHING if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    if not -60 < seconds < 30 * 86400:
        return f"{time.astimezone(UTC):%Y-%m-%d}"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def clip(text: str | None, length: int) -> str:
    text = without_data_uris(text or "")
    return text if len(text) <= length else f"{text[:length]}…"


def clip_middle(text: str, length: int) -> str:
    """For a stack trace, whose raising frame is at one end or the other."""
    if len(text) <= length:
        return text
    left_out = counted(len(text) - length, "character")
    return f"{text[: length // 2]}\n… {left_out} left out …\n{text[-length // 2 :]}"


def marked(text: str, words: Sequence[str]) -> str:
    """With the words of a search highlighted."""
    if not words:
        return text
    parts = re.split(f"({'|'.join(map(re.escape, words))})", text, flags=re.IGNORECASE)
    forms = cycle((Markup("{}"), Markup("<mark>{}</mark>")))
    return Markup().join(next(forms).format(visible(part)) for part in parts)


def with_trace_links(text: str) -> str:
    """For an explanation that names other traces."""
    parts = _NAMED_TRACE.split(text)
    link = Markup('<a href="/traces/{0}"><code>{0:.8}</code></a>')
    forms = cycle((Markup("{}"), link))
    return Markup().join(next(forms).format(visible(part)) for part in parts)


def conversation_path(session_id: str) -> str | None:
    """None if no address can hold the id."""
    if len(session_id) > _LONGEST_ID or not session_id.strip(".") or "\n" in session_id:
        return None
    return f"/conversations/{quote(session_id, safe='')}"


def compact(value: object) -> str:
    """As JSON on one line, so that the text "1" can be told from the number."""
    return json.dumps(value, ensure_ascii=False, default=str)


def plain(value: object) -> str:
    return "" if value is None else as_text(value)


def readable(value: object) -> str:
    """Text as it is, and long JSON indented, also where it came as text."""
    text = plain(value)
    if _ONE_LINE < len(text) < _LONGEST_INDENTED and isinstance(
        data := decode(text, exact=True), dict | list
    ):
        return json.dumps(data, ensure_ascii=False, indent=2)
    return text


_FILTERS = (
    *(number, percent, percent_range, duration, money, moment, ago, counted),
    *(clip, clip_middle, marked, with_trace_links, conversation_path, compact, plain, readable),
)
FILTERS: dict[str, Callable[..., Any]] = {show.__name__: show for show in _FILTERS}
