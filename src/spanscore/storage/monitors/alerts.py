"""Alerts, the announcements that wait to be sent, and the monitors' own state."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.arrow import append


class AlertRow(NamedTuple):
    alert_id: str
    monitor: str
    metric: str
    statement: str
    details: bytes


class ExampleRow(NamedTuple):
    alert_id: str
    position: int
    trace_id: str
    reason: str | None
    traces: int | None


class SliceRow(NamedTuple):
    alert_id: str
    position: int
    trace_id: str
    slice: bytes


class RecoveryRow(NamedTuple):
    alert_id: str
    resolution: str


class Announcement(NamedTuple):
    alert_id: str
    state: str
    webhook: str
    queued_at: float


class StateRow(NamedTuple):
    key: str
    alert_id: str | None
    told: bytes
    state: bytes
    leader: str | None


@dataclass(slots=True)
class News:
    alerts: list[AlertRow] = field(default_factory=list)
    examples: list[ExampleRow] = field(default_factory=list)
    slices: list[SliceRow] = field(default_factory=list)
    recoveries: list[RecoveryRow] = field(default_factory=list)
    outbox: list[Announcement] = field(default_factory=list)
    # The id and state of each alert that the log should show.
    logged: list[tuple[str, str]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.alerts or self.recoveries or self.outbox or self.logged)


def save(cursor: Cursor, news: News, states: list[StateRow]) -> None:
    append(cursor, "alerts", news.alerts, "now() AS fired_at")
    for table, rows in (("alert_examples", news.examples), ("alert_slices", news.slices)):
        if rows:
            append(cursor, table, rows)
            # A trace may have been deleted since it was read.
            cursor.execute(
                f"DELETE FROM private.{table} WHERE trace_id NOT IN ("
                f"SELECT trace_id FROM private.traces SEMI JOIN private.{table} USING (trace_id))"
            )
    append(cursor, "recoveries", news.recoveries, "now() AS resolved_at")
    append(cursor, "outbox", news.outbox)
    cursor.execute("DELETE FROM private.monitor_states")
    append(cursor, "monitor_states", states)


def states(cursor: Cursor) -> dict[str, StateRow]:
    rows = cursor.execute(
        "SELECT key, alert_id, encode(told), encode(state), leader FROM private.monitor_states"
    )
    return {row[0]: StateRow(*row) for row in rows.fetchall()}


def alert(cursor: Cursor, alert_id: str) -> dict[str, Any] | None:
    """Its row of the view, as JSON values. None if it has expired."""
    found = cursor.execute(
        """SELECT to_json(a) FROM (
            SELECT * REPLACE (
                strftime(fired_at, '%Y-%m-%dT%H:%M:%SZ') AS fired_at,
                strftime(resolved_at, '%Y-%m-%dT%H:%M:%SZ') AS resolved_at
            ) FROM alerts WHERE alert_id = ?
        ) a""",
        [alert_id],
    ).fetchall()
    return orjson.loads(found[0][0]) if found else None


def outbox(cursor: Cursor) -> list[Announcement]:
    rows = cursor.execute("FROM private.outbox ORDER BY queued_at, state")
    return [Announcement(*row) for row in rows.fetchall()]


def withdraw(sent: Announcement, cursor: Cursor) -> None:
    cursor.execute(
        "DELETE FROM private.outbox WHERE alert_id = ? AND state = ? AND webhook = ?", sent[:3]
    )


def expire(before: datetime, cursor: Cursor) -> None:
    """Deletes the alerts that were resolved before a time."""
    for table in ("alerts", "alert_examples", "alert_slices", "recoveries"):
        cursor.execute(
            f"DELETE FROM private.{table} WHERE alert_id IN ("
            "SELECT alert_id FROM private.recoveries WHERE resolved_at < to_timestamp(?))",
            [before.timestamp()],
        )
