"""Which traces changed, in order of commit, for whatever passes results on."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import append
from spanscore.storage.rows import trace_key

# The readers that pass traces on.
FORWARD, LAKE = "forward", "lake"

# A trace is "unquoted" when the words of an erased trace are taken out of its scores.
Change = Literal["assembled", "scored", "labelled", "erased", "unquoted", "upgraded", "dismissed"]
# An older trace was given the columns of a later format.
UPGRADED: Change = "upgraded"
# One of its failures was dismissed, or counts again.
DISMISSED: Change = "dismissed"
# Those two bring no new result, and are news only to a copy of the trace's rows.
IS_NEWS = f"change NOT IN ('{UPGRADED}', '{DISMISSED}')"


class _Entry(NamedTuple):
    trace_key: int
    trace_id: str
    change: str


class Changed(NamedTuple):
    # The traces that changed and now wait for no score. One that waits will come again.
    trace_ids: list[str]
    through: int


def note(cursor: Cursor, trace_ids: Iterable[str], change: Change) -> None:
    append(cursor, "journal", [_Entry(trace_key(t), t, change) for t in dict.fromkeys(trace_ids)])


def last_position(cursor: Cursor) -> int:
    [(last,)] = cursor.execute("SELECT coalesce(max(position), 0) FROM private.journal").fetchall()
    return int(last)


def position_before(cursor: Cursor, position: int, entries: int) -> int:
    """From where to read so many entries up to `position`, counting only news."""
    found = cursor.execute(
        f"SELECT position FROM private.journal WHERE position <= {position} AND {_news(False)} "
        f"ORDER BY position DESC LIMIT 1 OFFSET {entries}"
    ).fetchall()
    return int(found[0][0]) if found else 0


def traces_after(cursor: Cursor, position: int, *, upgrades: bool = False) -> int:
    [(count,)] = cursor.execute(
        "SELECT count(DISTINCT trace_key) FROM private.journal "
        f"WHERE position > {position} AND {_news(upgrades)}"
    ).fetchall()
    return int(count)


def scored_after(
    cursor: Cursor, position: int, names: list[str], most: int, *, upgrades: bool = False
) -> Changed:
    """Reads up to `most` entries. `names` are the evaluators in use."""
    rows = cursor.execute(
        f"""
        WITH entries AS (FROM private.journal WHERE position > {position}
            ORDER BY position LIMIT {most})
        SELECT trace_id, max(position) AS last, NOT bool_or({_news(upgrades)}) OR trace_key IN (
            SELECT trace_key FROM private.pending SEMI JOIN entries USING (trace_key)
            WHERE parked_at IS NULL AND name IN ?::VARCHAR[]
        ) FROM entries GROUP BY trace_id, trace_key ORDER BY last""",
        [names],
    ).fetchall()
    return Changed([t for t, _, waits in rows if not waits], rows[-1][1] if rows else position)


def _news(upgrades: bool) -> str:
    return "true" if upgrades else IS_NEWS


def mark(cursor: Cursor, reader: str) -> int | None:
    """None if the reader has never set one."""
    query = "SELECT max(position) FROM private.marks WHERE reader = ?"
    [(position,)] = cursor.execute(query, [reader]).fetchall()
    return None if position is None else int(position)


def set_mark(reader: str, position: int, cursor: Cursor) -> None:
    cursor.execute("DELETE FROM private.marks WHERE reader = ?", [reader])
    cursor.execute("INSERT INTO private.marks VALUES (?, ?)", [reader, position])
