"""The SQL editor. A user's own query runs only from our form, never from a link."""

import csv
import io
import time
from typing import Any

from starlette.responses import Response

from spanscore.configuring import suggestion
from spanscore.errors import InputError
from spanscore.spreadsheets import guarded
from spanscore.storage.browsing import questions
from spanscore.storage.errors import QueryError
from spanscore.storage.query import MAX_BYTES, MAX_ROWS, Table
from spanscore.web.formatting import plain
from spanscore.web.pages.filters import Filters
from spanscore.web.visits import Visit

_ROWS_SHOWN = 200
_DOWNLOAD = {
    "Content-Disposition": 'attachment; filename="spanscore.csv"',
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def show(visit: Visit) -> Response:
    """`ready` runs one of our questions, and `q` only fills in the editor."""
    asked = Filters.read(visit.query, ("ready", "q")).given
    if (ready := asked.get("ready")) is None:
        return _page(visit, asked.get("q", questions.READY["mistakes"].sql))
    if ready not in questions.READY:
        raise InputError(f"There is no such question. {suggestion(ready[:100], questions.READY)}")
    return _answer(visit, questions.READY[ready].sql)


def run(visit: Visit) -> Response:
    return _answer(visit, visit.form.get("sql", ""))


def download(visit: Visit) -> Response:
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


def _answer(visit: Visit, sql: str) -> Response:
    began = time.monotonic()
    try:
        table = visit.collector.queries.run(sql, _ROWS_SHOWN)
    except QueryError as error:
        return _page(visit, sql, error=str(error))
    return _page(visit, sql, table, (time.monotonic() - began) * 1000)


def _page(
    visit: Visit, sql: str, table: Table | None = None, ms: float = 0, error: str | None = None
) -> Response:
    with visit.collector.database.cursor() as cursor:
        schema = questions.schema(cursor)
    return visit.render(
        "sql.html",
        400 if error else 200,
        sql=sql,
        table=table,
        ms=ms,
        error=error,
        schema=schema,
        ready=questions.READY,
    )
