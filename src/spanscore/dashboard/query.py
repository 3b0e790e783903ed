"""The SQL editor. A user's own query runs only from our form, or a link that it led to."""

import csv
import hmac
import io
import time
from typing import Any

from starlette.responses import Response

from spanscore.dashboard.filters import Filters
from spanscore.dashboard.formats import plain, url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.storage.dashboard import query
from spanscore.storage.errors import QueryError
from spanscore.storage.query.result import QueryResult
from spanscore.storage.query.runner import MAX_BYTES, MAX_ROWS
from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError
from spanscore.util.spreadsheets import guarded

_ROWS_SHOWN = 200
# Proxies refuse a longer address.
_LONGEST_ADDRESS = 8000
_DOWNLOAD = {
    "Content-Disposition": 'attachment; filename="spanscore.csv"',
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def show(visit: PageRequest) -> Response:
    """`ready` runs one of our questions. `q` only fills in the editor, unless `run` signs it."""
    asked = Filters.read(visit.request.query_params, ("ready", "q", "run")).given
    sql = asked.get("q", "")
    if hmac.compare_digest(asked.get("run", "").encode(), visit.signature(sql).encode()):
        return _answer(visit, sql)
    if (ready := asked.get("ready")) is None:
        return _page(visit, sql or query.READY["mistakes"].sql)
    if ready not in query.READY:
        raise InputError(f"There is no such question. {suggestion(ready[:100], query.READY)}")
    return _answer(visit, query.READY[ready].sql)


def run(visit: PageRequest) -> Response:
    """A result has an address of its own, so that Back and Reload show it again."""
    sql = visit.form.get("sql", "")
    address = url("/sql", q=sql, run=visit.signature(sql))
    return (
        redirect(address)
        if sql.strip() and len(address) <= _LONGEST_ADDRESS
        else _answer(visit, sql)
    )


def download(visit: PageRequest) -> Response:
    sql = visit.form.get("sql", "")
    try:
        table = visit.collector.queries.run(sql)
    except QueryError as error:
        return _page(visit, sql, error=str(error))
    if table.note:
        # A file cannot say that it was cut.
        return _page(
            visit,
            sql,
            error=f"A download holds at most {MAX_ROWS:,} rows and {MAX_BYTES // 2**20} MiB. "
            "Narrow the query, or use spanscore export.",
        )
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (table.columns, *table.rows))
    # Without the mark, Excel would read UTF-8 as a code page.
    content = text.getvalue().encode("utf-8-sig", "replace")
    return Response(content, headers=_DOWNLOAD, media_type="text/csv")


def _cell(value: Any) -> str:
    return guarded(value) if isinstance(value, str) else plain(value)


def _answer(visit: PageRequest, sql: str) -> Response:
    began = time.monotonic()
    try:
        table = visit.collector.queries.run(sql, _ROWS_SHOWN)
    except QueryError as error:
        return _page(visit, sql, error=str(error))
    return _page(visit, sql, table, (time.monotonic() - began) * 1000)


def _page(
    visit: PageRequest,
    sql: str,
    table: QueryResult | None = None,
    ms: float = 0,
    error: str | None = None,
) -> Response:
    with visit.collector.database.cursor() as cursor:
        schema = query.schema(cursor)
    return visit.render(
        "query.html",
        400 if error else 200,
        sql=sql,
        table=table,
        ms=ms,
        error=error,
        schema=schema,
        ready=query.READY,
    )
