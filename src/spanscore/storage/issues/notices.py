"""Which issues a webhook has been told of, and which are news."""

from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import append, as_table
from spanscore.storage.issues.listing import GRAVEST_FIRST, TIMES
from spanscore.storage.issues.reasons import UNGROUPED
from spanscore.storage.monitors.alerts import Announcement
from spanscore.storage.rows import CONFIRM

# Of a notice in the outbox, where an alert's is "firing" or "resolved".
STATE = "notice"
# A few uncertain failures are no news.
_FEWEST_UNCERTAIN = 3


class Due(NamedTuple):
    issue_id: str
    # For one that came back: when it was resolved, in microseconds.
    resolved_us: int | None


def due(cursor: Cursor) -> list[Due]:
    """Old traces make no news, be they imported, scored again or there before the webhook was."""
    rows = cursor.execute(f"""
        SELECT issue_id, epoch_us(changed_at) FROM issues i
        WHERE last_seen > now() - INTERVAL 1 HOUR AND (state = 'regressed' OR (
            state = 'open' AND first_seen > now() - INTERVAL 1 DAY
                AND (traces > uncertain OR traces >= {_FEWEST_UNCERTAIN} AND NOT EXISTS (
                    -- The judge may yet clear them.
                    FROM private.pending
                    WHERE name = i.score AND stage = '{CONFIRM}' AND parked_at IS NULL
                ))
        )) AND NOT EXISTS (
            FROM private.issue_notices n
            WHERE n.issue_id = i.issue_id AND (state = 'open' OR resolved_at = changed_at)
        ) AND issue_id NOT IN (
            -- These reasons are about to go to issues of their own.
            SELECT issue_id FROM {UNGROUPED} GROUP BY issue_id
            HAVING min(created_at) > now() - INTERVAL 2 MINUTE
        )""")
    return list(map(Due._make, rows.fetchall()))


def sent_since(cursor: Cursor, time: float) -> int:
    query = "SELECT count(DISTINCT notice_id) FROM private.issue_notices WHERE noted_at > ?"
    [(count,)] = cursor.execute(query, [time]).fetchall()
    return int(count)


def save(notice: Announcement, issues: list[Due], cursor: Cursor) -> None:
    with as_table(cursor, issues):
        cursor.execute(
            "INSERT INTO private.issue_notices "
            "SELECT ?, issue_id, make_timestamptz(resolved_us::BIGINT), ? FROM batch",
            [notice.alert_id, notice.queued_at],
        )
    append(cursor, "outbox", [notice])


def issues_in(cursor: Cursor, notice_id: str) -> list[dict[str, Any]]:
    """As JSON values, and as they are now: one that was since dealt with is left out."""
    times = ", ".join(f"strftime({name}, '%Y-%m-%dT%H:%M:%SZ') AS {name}" for name in TIMES)
    rows = cursor.execute(
        f"""SELECT to_json(i) FROM (
            SELECT * REPLACE ({times})
            FROM issues SEMI JOIN (FROM private.issue_notices WHERE notice_id = ?) USING (issue_id)
            WHERE state IN ('open', 'regressed')
        ) i ORDER BY {GRAVEST_FIRST}""",
        [notice_id],
    )
    return [orjson.loads(row) for (row,) in rows.fetchall()]
