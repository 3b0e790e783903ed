"""Turns traces that were copied out into the lake's files, and finds the rows that they replace."""

import glob
from collections.abc import Collection, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from secrets import token_urlsafe
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import formats
from spanscore.storage.database import ATTACH_OPTIONS
from spanscore.storage.lake.parquet import Written, reading, write
from spanscore.storage.lake.schema import CLAIM_COLUMNS, CLAIMS, COLUMNS, VIEWS
from spanscore.storage.quotes import literal

TRACES, LABELS, ERASURES = "traces", "labels", "erasures"

_CLAIMS = (files(__package__) / "claims.sql").read_text("utf-8")
_RIVAL = "row_id, trace_id, slot, precedence, received_at, carrier_id"


class TimeSpan(NamedTuple):
    """In milliseconds. Both are None for the erasure of a trace whose time is not known."""

    family: str
    first: int | None
    last: int | None


class LakeBatch:
    """Loads the files in `copied` into an empty database, whose views then give the rows."""

    def __init__(self, cursor: Cursor, copied: Path) -> None:
        self._cursor = cursor
        cursor.execute(f"ATTACH ':memory:' AS store ({ATTACH_OPTIONS}); USE store")
        formats.migrate(cursor, 0)
        for path in copied.glob("*.parquet"):
            cursor.execute(f"INSERT INTO private.{path.stem} BY NAME FROM {reading([path])}")
        cursor.execute(f"SET VARIABLE batch = '{token_urlsafe(12)}'; {_CLAIMS}")
        self._make_rows()

    def groups(self) -> list[tuple[str, str]]:
        """Each family and day that has rows."""
        query = "SELECT DISTINCT family, day::VARCHAR FROM claims ORDER BY ALL"
        return self._cursor.execute(query).fetchall()

    def periods(self) -> list[TimeSpan]:
        rows = self._cursor.execute(
            "SELECT DISTINCT family, epoch_ms(start_time), epoch_ms(end_time) FROM claims"
        )
        return list(map(TimeSpan._make, rows.fetchall()))

    def write(
        self, family: str, day: str, bundle: str, folder: Path
    ) -> Iterator[tuple[str, Written]]:
        """A file for each part that the group has rows of. They will be known as `bundle`."""
        chosen = f"family = '{family}' AND day = '{day}'"
        self._cursor.execute(
            f"INSERT INTO own SELECT ?, {_RIVAL} FROM claims WHERE {chosen}", [bundle]
        )
        sources: dict[str, Sequence[str]] = {CLAIMS: CLAIM_COLUMNS}
        if family != ERASURES:
            views = VIEWS if family == TRACES else ["scores"]
            sources |= {view: VIEWS[view] for view in views}
        for part, columns in sources.items():
            source = "claims" if part == CLAIMS else f"{part}_rows"
            names = dict.fromkeys(["row_id", "start_time", *columns])
            cells = ", ".join(f'{_stored(name)} AS "{name}"' for name in names)
            query = f"SELECT {cells} FROM {source} WHERE {chosen} ORDER BY start_time, trace_id"
            if written := write(self._cursor, query, folder):
                yield part, written

    def add_rivals(self, claims: dict[str, Path]) -> None:
        """Takes, from each bundle's file of claims, those on this batch's traces."""
        names = [glob.escape(str(path)) for path in claims.values()]
        self._cursor.execute(
            f"""INSERT INTO rivals SELECT $bundles[file_index::BIGINT + 1], {_RIVAL}
            FROM read_parquet($names, hive_partitioning = false)
            WHERE trace_id IN (SELECT trace_id FROM claims UNION SELECT carrier_id FROM claims)
                OR carrier_id IN (SELECT trace_id FROM claims WHERE slot = 'erased')""",
            {"bundles": list(claims), "names": names},
        )

    def settle(self, gone: Collection[str]) -> dict[str, bool]:
        """Each bundle that loses rows, and whether any is erased. `gone` are no longer rivals."""
        self._cursor.execute("DELETE FROM rivals WHERE bundle IN ?::VARCHAR[]", [list(gone)])
        self._cursor.execute("""
            CREATE OR REPLACE TABLE losers AS
            WITH everyone AS (SELECT *, true AS new FROM own UNION ALL SELECT *, false FROM rivals),
            erased AS (
                SELECT c.bundle, c.row_id FROM (
                    SELECT *, unnest([trace_id, carrier_id]) AS about FROM everyone
                ) c JOIN everyone e ON e.trace_id = c.about AND e.slot = 'erased'
                WHERE c.slot <> 'erased' AND c.received_at <= e.received_at
            ), standing AS (FROM everyone ANTI JOIN erased USING (row_id))
            SELECT *, true AS erased FROM erased
            UNION ALL
            -- Older rows were settled among themselves when they came. On a tie, the new one wins.
            SELECT if(n.precedence >= o.precedence, o.bundle, n.bundle),
                if(n.precedence >= o.precedence, o.row_id, n.row_id),
                trace_id IN (SELECT trace_id FROM private.journal WHERE change = 'unquoted')
            FROM standing n JOIN standing o USING (trace_id, slot) WHERE n.new AND NOT o.new""")
        query = "SELECT bundle, bool_or(erased) FROM losers GROUP BY bundle"
        return dict(self._cursor.execute(query).fetchall())

    def write_losers(self, bundle: str, earlier: list[Path], folder: Path) -> Written:
        """The ids of the bundle's rows that no longer count, with those listed earlier."""
        query = f"SELECT DISTINCT row_id FROM losers WHERE bundle = {literal(bundle)}"
        if earlier:
            query += f" UNION FROM {reading(earlier)}"
        written = write(self._cursor, query, folder)
        assert written
        return written

    def _make_rows(self) -> None:
        self._cursor.execute("CREATE TABLE own AS FROM rivals")
        for view, columns in VIEWS.items():
            # A reader of the `scores` view cannot tell the labels from the rest.
            source = "private.scores" if view == "scores" else view
            slot = "v.span_id" if view == "spans" else "''"
            start = "" if "start_time" in columns else ", e.start_time"
            labels = """UNION ALL BY NAME
                SELECT l.*, row_id, family, day, start_time
                FROM labels l JOIN claims USING (trace_id, slot) WHERE l.status <> 'removed'
            """
            self._cursor.execute(f"""
                CREATE TABLE {view}_rows AS SELECT v.*, row_id, family, day {start}
                FROM {source} v JOIN editions e USING (trace_id)
                JOIN claims c ON c.trace_id = v.trace_id AND c.slot = {slot}
                {labels if view == "scores" else ""}""")


def _stored(column: str) -> str:
    if column in ("start_time", "end_time", "created_at"):
        # Trino would round to the millisecond, which can move a trace into the next day.
        return f"make_timestamptz(epoch_us({column}) // 1000 * 1000)"
    return f'"{column}"::{COLUMNS[column]}'
